from typing import Annotated, Self

from pydantic import Field, model_validator

from cropline.methods.feature_groups import costs
from cropline.methods.feature_groups.associations import Weighting
from cropline.methods.feature_groups.samples import Samples
from cropline.methods.preparation.adjustments import Note
from cropline.processes.columns import NumberColumn
from cropline.processes.common.citations import PHENOLOGY_PAPER
from cropline.processes.common.feature_inputs import FeatureInputs
from cropline.processes.common.headings import needed_column
from cropline.processes.common.stage_inputs import StageInputs
from cropline.processes.declaration import FigureOutput, GraphOutput, Process, TableOutput
from cropline.processes.feature_groups.planning import GROUP_SIZE, Asked, plan_search
from cropline.processes.sources import TableInput

Size = Annotated[int, Field(le=32)]


class FeatureGroupsInputs(StageInputs, FeatureInputs):
    dataset: TableInput | None = Field(  # type: ignore[assignment]
        default=None, description="Any regression table, such as that of `phenology-features`."
    )
    target: NumberColumn | None = Field(default=None, description="What to predict.")
    scored_subsets: TableInput | None = Field(
        default=None,
        description="In place of `dataset`: subsets that are already scored, in the columns "
        "`features` (names joined by `;`) and `rmse`. All are retained.",
    )
    min_size: Size = Field(
        default=3,
        ge=1,
        description="The fewest candidates in a subset. With under five candidates, by default 1.",
    )
    max_size: Size = Field(default=7, ge=2, description="The most candidates in a subset.")
    group_size: Size | None = Field(
        default=None,
        ge=1,
        description="Features in each group: at most the largest subset's, and fewer than all. By "
        f"default {GROUP_SIZE}, or fewer if no retained subset would hold the whole core, or if a "
        "small search shows that fewer features help.",
    )
    search: Asked = Field(
        default="auto",
        description=f"`auto` is `exhaustive` up to {costs.MOST_EXHAUSTIVE:,} subsets, and "
        "`surrogate` beyond.",
    )
    sample_size: int = Field(
        default=costs.SAMPLE,
        ge=200,
        le=100_000,
        description="Subsets drawn uniformly and scored in full, for the surrogate to learn from.",
    )
    max_minutes: float = Field(
        default=120,
        gt=0,
        description="The budget, in minutes of one core. A larger search is refused.",
    )
    holdout: bool = Field(
        default=True,
        description="With 10 or more fold groups, keep a fifth of them out of the search, and give "
        "each feature group's error on those.",
    )
    max_rmse: float | None = Field(
        default=None,
        ge=0,
        description="Retain subsets up to this error. By default the best 12.2%.",
    )
    weights: Weighting = Field(
        default="relative",
        description="A subset's weight in M1: the best RMSE over its own, or 1 - RMSE (`paper`).",
    )
    min_support: float = Field(default=1e-5, gt=0, le=1, description="The least support of a rule.")
    max_rule_size: int = Field(default=4, ge=2, le=7, description="The most features in a rule.")
    max_rules: int = Field(
        default=1000, ge=1, le=100_000, description="Rules listed for each slice."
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
        plan_search(settled, len(settled.candidates()), self.dataset.schema.rows)
        return settled

    def scored_columns(self) -> tuple[str, str]:
        assert self.scored_subsets
        features = needed_column(self.scored_subsets, "scored_subsets", "features")
        return features, needed_column(self.scored_subsets, "scored_subsets", "rmse", numeric=True)

    def candidates(self) -> list[str]:
        return self.feature_names([self.target, *(self.fold_group or ()), *(self.mandatory or ())])

    def prepare(self) -> tuple[Samples, list[Note]] | None:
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
    title="Choose robust feature groups",
    description="Scores feature subsets with extremely randomised trees, finds the features that "
    "the good subsets share, and recommends two groups and their common core. Compares them with "
    "the picks of correlation, mutual information and forward selection.",
    inputs=FeatureGroupsInputs,
    outputs={
        "table": TableOutput(
            "The groups",
            "'rmse' is the mean over 20 fresh validations. 'search_rmse' is from the folds that "
            "chose the groups, so it flatters them. 'holdout_rmse' is on rows that had no part.",
        ),
        "features": TableOutput(
            "The features",
            "Each one's M1 score and M2 support, and the share of 200 resamples that put it in G1, "
            "G2 and the core.",
        ),
        "subsets": TableOutput(
            "Scored subsets", "Those scored in full, best first; up to a million."
        ),
        "slices": TableOutput(
            "Slices",
            "Each is a percentage of the retained subsets. 'found' is the share that the search "
            "scored; after a shortcut it is an estimate, and the deeper slices are not available.",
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
    citation=PHENOLOGY_PAPER,
    libraries=("numba", "scikit-learn", "mlxtend", "networkx"),
    example={"dataset": "DATASET_ID", "target": "bbch", "exclude": ["plot"], "fold_group": "site"},
)
