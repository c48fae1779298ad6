from typing import Annotated, Self

from pydantic import Field, model_validator

from cropline.methods.feature_groups import costs
from cropline.methods.feature_groups.associations import Weighting
from cropline.methods.feature_groups.planning import (
    GROUP_SIZE,
    MAX_MINUTES,
    MAX_SIZE,
    MIN_SIZE,
    SearchChoice,
    SearchSettings,
    plan_search,
)
from cropline.methods.feature_groups.samples import SearchSamples
from cropline.methods.preparation.adjustments import Note
from cropline.processes.columns import NumberColumn
from cropline.processes.common.citations import PHENOLOGY_PAPER
from cropline.processes.common.feature_inputs import FeatureInputs
from cropline.processes.common.headings import require_column
from cropline.processes.common.stage_inputs import StageInputs
from cropline.processes.declaration import FigureOutput, GraphOutput, Process, TableOutput
from cropline.processes.feature_groups.terms import TERMS
from cropline.processes.sources import TableInput

Size = Annotated[int, Field(le=32)]


class FeatureGroupsInputs(StageInputs, FeatureInputs):
    dataset: TableInput | None = Field(  # type: ignore[assignment]
        default=None,
        description="A table with what is to be predicted and the columns to choose among, such "
        "as that of `phenology-features`.",
    )
    target: NumberColumn | None = Field(
        default=None,
        title="What to predict",
        description="The column to predict, such as the growth stage.",
    )
    scored_subsets: TableInput | None = Field(
        default=None,
        title="Subsets that are already scored",
        description="In place of `dataset`: a row for each subset of features, with their names "
        'joined by semicolons in a column headed "features", and its error in one headed '
        '"rmse". All are retained.',
    )
    min_size: Size = Field(
        default=MIN_SIZE,
        ge=1,
        title="Fewest features in a subset",
        description="Those in `mandatory` are not counted. With under five features to choose "
        "among, the default is 1.",
    )
    max_size: Size = Field(
        default=MAX_SIZE,
        ge=2,
        title="Most features in a subset",
        description="Those in `mandatory` are not counted.",
    )
    group_size: Size | None = Field(
        default=None,
        ge=1,
        title="Features in each group",
        description="Features in each group: at most the largest subset's, and fewer than all. By "
        f"default {GROUP_SIZE}, or fewer if no retained subset would hold the whole core, or if a "
        "small search shows that fewer features help.",
    )
    search: SearchChoice = Field(
        default="auto",
        title="How to search",
        description=f"`auto` is `exhaustive` up to {costs.MOST_EXHAUSTIVE:,} subsets, and "
        "`surrogate` beyond.",
    )
    sample_size: int = Field(
        default=costs.SAMPLE,
        ge=200,
        le=100_000,
        title="Subsets to sample",
        description="When there are too many subsets to try all, this many are drawn at random "
        "and scored, to learn which others are promising.",
    )
    max_minutes: float = Field(
        default=MAX_MINUTES,
        gt=0,
        title="Time limit in minutes",
        description="Counted on one processor core. A search that would take longer is refused.",
    )
    holdout: bool = Field(
        default=True,
        title="Keep some rows for a final test",
        description="With 10 or more sites or other units in `fold_group`, keep a fifth of them "
        "out of the search, and give each group's error on those.",
    )
    max_rmse: float | None = Field(
        default=None,
        ge=0,
        title="Largest error of a good subset",
        description="Subsets up to this error (RMSE) are retained as good. By default the best "
        "12.2% are.",
    )
    weights: Weighting = Field(
        default="relative",
        title="Weight of a subset",
        description="How much a good subset counts towards its features' scores (M1): the best "
        "error over its own (`relative`), or 1 minus its error (`paper`).",
    )
    min_support: float = Field(
        default=1e-5,
        gt=0,
        le=1,
        title="Least support of a rule",
        description="A rule says that some features occur together. It counts only if at least "
        "this share of the best subsets hold them all.",
    )
    max_rule_size: int = Field(
        default=4,
        ge=2,
        le=7,
        title="Most features in a rule",
        description="A rule says that some features occur together in the best subsets. Longer "
        "rules are not looked for.",
    )
    max_rules: int = Field(
        default=1000,
        ge=1,
        le=100_000,
        title="Most rules to list",
        description="How many rules are listed for each slice of the best subsets.",
    )

    @model_validator(mode="after")
    def _one_is_given(self) -> Self:
        if (self.dataset is None) == (self.scored_subsets is None):
            raise ValueError("Give either 'dataset' with 'target', or 'scored_subsets'.")
        if self.scored_subsets:
            if any((self.target, self.features, self.exclude, self.fold_group, self.mandatory)):
                raise ValueError(
                    "'scored_subsets' needs no columns to be named; they go with 'dataset'."
                )
            return self
        if self.target is None:
            raise ValueError("Give 'target', the column to predict.")
        if self.min_size > self.max_size and "min_size" in self.model_fields_set:
            raise ValueError(f"'min_size' is above 'max_size', which is {self.max_size}.")
        return super()._one_is_given()  # type: ignore[operator]

    def checked(self) -> Self:
        if self.scored_subsets:
            self.scored_columns()
            return self
        assert self.dataset and self.target
        settled = self.model_copy(update=self.settled(self.dataset, self.target))
        plan_search(settled.search_settings(), len(settled.candidates()), self.dataset.schema.rows)
        return settled

    def search_settings(self) -> SearchSettings:
        return SearchSettings(
            n_mandatory=len(self.mandatory or ()),
            min_size=self.min_size if "min_size" in self.model_fields_set else None,
            max_size=self.max_size,
            group_size=self.group_size,
            search=self.search,
            sample_size=self.sample_size,
            max_minutes=self.max_minutes,
            max_rule_size=self.max_rule_size,
            holdout=self.holdout,
            n_trees=self.n_trees,
            seed=self.seed,
        )

    def scored_columns(self) -> tuple[str, str]:
        assert self.scored_subsets
        features = require_column(self.scored_subsets, "scored_subsets", "features")
        return features, require_column(self.scored_subsets, "scored_subsets", "rmse", numeric=True)

    def candidates(self) -> list[str]:
        return self.feature_names([self.target, *(self.fold_group or ()), *(self.mandatory or ())])

    def prepare(self) -> tuple[SearchSamples, list[Note]] | None:
        if not (self.dataset and self.target):
            return None
        names = self.candidates()
        return self.samples(self.dataset, [*(self.mandatory or ()), *names], self.target, names)


def _graph_outputs(
    measure: str, weight: str
) -> dict[str, TableOutput | FigureOutput | GraphOutput]:
    name = measure.lower()
    return {
        f"{name}_nodes": TableOutput(
            f"{measure} nodes", "Degree, weighted degree, PageRank, community and both layouts."
        ),
        f"{name}_edges": TableOutput(
            f"{measure} edges", f"Pairs of features, weighted by {weight}."
        ),
        f"{name}_graphml": GraphOutput(f"{measure} graph", "The same, for Gephi or Cytoscape."),
        f"{name}_graph": FigureOutput(
            f"Features that work together: {measure}",
            f"A line's width is {weight}. A feature's area is its weighted degree, and its colour "
            "its PageRank. The core is in bold.",
        ),
    }


FEATURE_GROUPS = Process(
    id="feature-groups",
    title="Best columns to predict from",
    description="Which few weather features, or other columns, predict a crop stage or another "
    "measurement best? Tries many subsets of them, finds the features that the good subsets "
    "share, and recommends two groups and their common core. Compares these with the picks of "
    "correlation, mutual information and forward selection.",
    inputs=FeatureGroupsInputs,
    outputs={
        "table": TableOutput(
            "The groups",
            "Compare the groups by their error over 20 fresh validations. The error in the "
            "search comes from the rows that chose the groups, so it flatters them.",
        ),
        "features": TableOutput(
            "The features",
            "How strongly the good subsets favour each feature, and how often it was chosen in "
            "200 resamples.",
        ),
        "subsets": TableOutput(
            "Scored subsets", "Those scored in full, best first; up to a million."
        ),
        "slices": TableOutput(
            "Slices of the best subsets",
            "Each slice is the best so many percent of the retained subsets. After a shortcut, "
            "the share found is an estimate, and the deeper slices are not available.",
        ),
        "distribution": TableOutput(
            "Errors and sizes",
            "Of all subsets, those retained, and those retained that hold the core.",
        ),
        "histograms": TableOutput("Histograms", "The numbers behind the three histograms."),
        "rules": TableOutput("Rules", "For each available slice, those with a lift of at least 1."),
        **_graph_outputs("M1", "the weight of the good subsets that hold both"),
        **_graph_outputs("M2", "the share of the best subsets that hold both"),
        "comparison": TableOutput(
            "The comparison",
            "Errors over the fresh validations, with the core alone and the baseline.",
        ),
        "repeats": TableOutput("Repeats", "Each group's error in each fresh validation."),
        "correlations": TableOutput(
            "Correlations", "Pearson's r among the features and the target."
        ),
        "rmse_histogram": FigureOutput("Errors of all subsets", "The retained ones are in colour."),
        "core_histogram": FigureOutput(
            "Subsets that hold the core",
            "Against all retained subsets. Each histogram sums to 100%.",
        ),
        "groups_histogram": FigureOutput(
            "G1 and G2 among the subsets that hold the core",
            "Their errors are those of the search.",
        ),
        "comparison_boxes": FigureOutput(
            "The groups on fresh folds",
            "Boxes hold the middle half of the repeats, and whiskers all.",
        ),
        "correlation_map": FigureOutput("Correlations", "Among the features and the target."),
    },
    steps="cropline.processes.feature_groups.steps",
    terms=TERMS,
    citation=PHENOLOGY_PAPER,
    libraries=("numba", "scikit-learn", "mlxtend", "networkx"),
    example={"dataset": "DATASET_ID", "target": "bbch", "exclude": ["plot"], "fold_group": "site"},
)
