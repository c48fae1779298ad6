from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr

from cropline.errors import BadInput
from cropline.limits import check_limit
from cropline.methods.biplot.gaps import MAX_LOSS, MIN_ROWS
from cropline.methods.preparation.column_names import name_key
from cropline.phrases import quoted
from cropline.processes.columns import Column, Columns, NumberColumn, NumberColumns
from cropline.processes.common.answers import LabelCase, MaxRowLoss, SuspectValues
from cropline.processes.common.units import Unit
from cropline.processes.declaration import (
    FigureOutput,
    Model,
    ModelOutput,
    Process,
    Seed,
    TableOutput,
)
from cropline.processes.local_biplot.choosing import (
    FeatureChoice,
    choose_features,
    named_one_by_one,
)
from cropline.processes.local_biplot.terms import TERMS
from cropline.processes.sources import TableInput

MAX_CLUSTERS = 50


class LocalBiplotInputs(Model):
    dataset: TableInput = Field(title="Table", description="The table, with one row per sample.")
    features: NumberColumns | None = Field(
        default=None,
        title="Features",
        description="The traits to analyse: names, patterns (`*_median`) or ranges (`dT..NDLuv`). "
        "By default, all the number columns. Ids, pixel counts, coordinates and columns with "
        "many empty cells are left out, unless you name them one by one.",
    )
    exclude: Columns | None = Field(
        default=None,
        title="Columns to leave out",
        description="Columns that must not be features, even if `features` matches them.",
    )
    target: NumberColumn | None = Field(
        default=None,
        title="Trait to predict",
        description="The target: the column to explain and predict, such as yield or a score.",
    )
    group: Column | None = Field(
        default=None,
        title="Compare by",
        description="A column such as species or treatment. Each feature's correlation with the "
        "target is also given for each species or treatment.",
    )
    time: Column | None = Field(
        default=None,
        title="Date or stage column",
        description="The date or stage of each row. Each date is outlined on the maps, and the "
        "regressions are tested on dates that they have not seen, as well as on unseen plots.",
    )
    fold_group: Unit | None = Field(
        default=None,
        title="Rows to hold out together",
        description="A column such as plot or variety, or several such as site and plot. Rows "
        "that share it are held out together when the regressions are tested. Repeated "
        "measurements of one plot are found without it.",
    )
    keep: Columns | None = Field(
        default=None,
        title="Columns to copy",
        description="Columns to copy to `table`. By default, those that say which sample a row "
        "is, such as plot, genotype, flight and date.",
    )
    n_clusters: int = Field(
        default=4,
        ge=1,
        le=MAX_CLUSTERS,
        title="Number of clusters",
        description="How many clusters to split the map into.",
    )
    labels: Column | None = Field(
        default=None,
        title="Your own clusters",
        description="A column that gives each row's cluster. The map is then not split for you.",
    )
    seed: Seed = 42
    n_neighbors: int | None = Field(
        default=None,
        ge=2,
        le=200,
        title="Neighbours",
        description="How many similar samples each sample is kept close to. Fewer show fine "
        "detail, and more show the broad pattern. By default, half the square root of the number "
        "of rows, kept between 5 and 100.",
    )
    min_dist: float = Field(
        default=0.75,
        ge=0,
        le=1,
        title="Spacing of points",
        description="Lower values pack the map's points more tightly.",
    )
    n_epochs: int | None = Field(
        default=None,
        ge=20,
        le=2000,
        title="Refining passes",
        description="How many times the map is refined. By default 500, or 200 above 10,000 rows.",
    )
    cluster_scaling: Literal["minmax", "none"] = Field(
        default="minmax",
        title="Scaling within clusters",
        description="With `minmax`, each feature is scaled again to its range inside each "
        "cluster, so that small differences there count. With `none`, it is not.",
    )
    alignment: Literal["similarity", "affine", "orthogonal"] = Field(
        default="similarity",
        title="Fitting of arrows",
        description="How a cluster's arrows are fitted to the map. `similarity` turns and resizes "
        "them, `affine` also stretches them, which distorts their angles, and `orthogonal` only "
        "turns them.",
    )
    loading_power: float = Field(
        default=0.5,
        ge=0,
        le=1,
        title="Weighting of arrows",
        description="At 0, a cluster's two components count equally in its arrows. At 1, the "
        "stronger counts for more, and the angles between arrows come closest to Pearson's "
        "correlation.",
    )
    relevance: Literal["softmax", "abs_sum"] = Field(
        default="softmax",
        title="Relevance formula",
        description="How a feature's weights on the two components are combined. `softmax` gives "
        "shares that add up to 1, and `abs_sum` gives a weighted sum.",
    )
    include_target: bool = Field(
        default=False,
        title="Put the target on the map",
        description="Let the target shape the map and have an arrow. It is never a predictor.",
    )
    max_row_loss: MaxRowLoss = MAX_LOSS
    max_arrows: int = Field(
        default=40,
        ge=1,
        le=60,
        title="Arrows in a panel",
        description="How many features a biplot panel draws, the most relevant first.",
    )
    label_case: LabelCase = None
    suspect_values: SuspectValues = None

    _named: frozenset[str] = PrivateAttr(default=frozenset())

    def model_post_init(self, context: Any, /) -> None:
        # Now, since `features` has its patterns expanded before it is checked.
        self._named = named_one_by_one(self.features or ())

    def is_named(self, feature: str) -> bool:
        """Whether it was asked for by name, and not by a pattern, a range or the default."""
        return name_key(feature) in self._named

    @property
    def roles(self) -> list[str]:
        """The columns that have another part to play, and so are never features."""
        named = (self.target, self.group, self.time, *(self.fold_group or ()), self.labels)
        return [name for name in named if name is not None]

    def chosen_features(self) -> FeatureChoice:
        left_out = {*(self.exclude or ()), *self.roles}
        if self.features is None:  # a kept column is an id, unless it was also given as a feature
            left_out.update(self.keep or ())
        return choose_features(self.dataset.schema, self.features, self._named, left_out)

    def checked(self) -> Self:
        schema, (features, no_traits) = self.dataset.schema, self.chosen_features()
        if len(features) < 2:
            ids = f" Nor do {quoted(no_traits)}, unless named one by one." if no_traits else ""
            raise BadInput(
                f"A map needs at least 2 features, and {quoted(features) or 'none'} is left. "
                f"Name more in 'features'; the target, group and time columns do not count.{ids}"
            )
        if self.include_target and self.target is None:
            raise BadInput("'include_target' needs a 'target'.")
        if schema.rows < MIN_ROWS:
            raise BadInput(f"A map needs at least {MIN_ROWS} rows; the table has {schema.rows}.")
        if self.labels is None and self.n_clusters > schema.rows:
            raise BadInput(
                f"'n_clusters' is {self.n_clusters}, but the table has only {schema.rows} rows."
            )
        used = {*filter(self.is_named, features), *self.roles}
        if empty := [c.name for c in schema.columns if c.name in used and c.missing == schema.rows]:
            raise BadInput(
                f"There are no values in {quoted(empty)}. Fill them in or leave them out."
            )
        check_limit("max_biplot_rows", schema.rows, "Rows to map")
        check_limit("max_biplot_features", len(features), "Features to map")
        return self

    def prepare(self) -> object:
        from cropline.processes.local_biplot.study import read_study  # which imports this module

        return read_study(self)


LOCAL_BIPLOT = Process(
    id="local-biplot",
    title="Local Biplot",
    description="Draws every sample of a trial on one map, splits the map into clusters, and "
    "shows which traits matter in each. With a target, it also fits and validates regressions, "
    "and stores the best for `predict`.",
    inputs=LocalBiplotInputs,
    outputs={
        "table": TableOutput(
            "Samples",
            "One row for each sample, with its place on the map, its cluster and its scores on "
            "the classical biplot. The target and the columns that identify it are copied too.",
        ),
        "clusters": TableOutput(
            "Clusters",
            "Each cluster's size, its centre on the map and its most relevant features. Fit says "
            "how well the arrows describe this cluster: 1 is perfect, and under 0.3 is poor.",
        ),
        "arrows": TableOutput(
            "Arrows", "Where each feature's arrow points, for all rows and for each cluster."
        ),
        "relevance": TableOutput(
            "Relevance",
            "How much each feature does to tell the samples apart, for all rows and for each "
            "cluster.",
        ),
        "correlations": TableOutput(
            "Correlations",
            "How closely each pair of features is related, by Pearson's r and by the angle between "
            "their arrows, for all rows and for each cluster.",
        ),
        "feature_target": TableOutput(
            "Features and the target",
            "How closely each feature follows the target, by Pearson's r and by the angle between "
            "their arrows, for all rows, each cluster and each group.",
        ),
        "regression": TableOutput(
            "Regressions",
            "How well the features predict the target. The first R² is from shuffled rows, which "
            "flatters repeated measurements. If there is a grouped R², which holds out whole "
            "plots and dates, trust that one; the errors then come from the same test. Do not "
            "compare a cluster's R² with that of all rows, since the target varies less there.",
        ),
        "regression_grid": TableOutput(
            "Every regression tried", "The R² of each model and setting, overall and in each fold."
        ),
        "importances": TableOutput(
            "Importances", "How much each regression relies on each feature."
        ),
        "dropped": TableOutput("Rows left out", "Each row that was left out, and why."),
        "model": ModelOutput("Model", "The best regression on all rows, for `predict`."),
        "biplot_figure": FigureOutput(
            "The classical biplot and the local biplot",
            "Each point is a sample, and close points are alike. An arrow points where its "
            "feature rises; features whose arrows point the same way rise together. The three most "
            "relevant features of a panel are in bold.",
        ),
        "target_figure": FigureOutput(
            "The target on both maps",
            "Colour shows the target. Outlines, if there is a time column, enclose 25%, 50% and "
            "75% of each time's samples.",
        ),
        "correlation_figure": FigureOutput(
            "Correlations between features",
            "The strength of each correlation, whatever its sign: Pearson's above, and that "
            "between arrows below. Grey is undefined.",
        ),
        "feature_target_figure": FigureOutput(
            "Features and the target",
            "Red features rise with the target and blue ones fall. Grey is undefined.",
        ),
        "relevance_figure": FigureOutput(
            "Which features matter",
            "A longer bar is a feature that matters more, from 0 for the least to 1 for the "
            "greatest. Biplot relevance says which features tell the samples apart. The other "
            "bars say which ones the regressions use to predict the target.",
        ),
    },
    steps="cropline.processes.local_biplot.steps",
    citation="Triana-Martinez et al. (2024), Remote Sensing 16(15), 2854, doi:10.3390/rs16152854.",
    libraries=("umap-learn", "scikit-learn", "scipy", "numba"),
    example={
        "features": ["*_median"],
        "target": "yield_t_ha",
        "group": "treatment",
    },
    terms=TERMS,
)
