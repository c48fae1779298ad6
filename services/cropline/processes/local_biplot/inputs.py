"""The inputs of `local-biplot`, and the checks that need only the table's headings."""

from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr

from cropline.errors import BadInput
from cropline.limits import check_limit
from cropline.methods.biplot.clusters import MAX_CLUSTERS
from cropline.methods.biplot.empty_cells import MAX_LOSS, MIN_ROWS
from cropline.methods.preparation.column_names import name_key
from cropline.phrases import quoted
from cropline.processes.columns import Column, Columns, NumberColumn, NumberColumns
from cropline.processes.common.answers import LabelCase, MaxRowLoss, SuspectValues
from cropline.processes.common.units import Unit
from cropline.processes.declaration import (
    Model,
    Seed,
)
from cropline.processes.local_biplot.column_choice import (
    FeatureChoice,
    choose_features,
    named_one_by_one,
)
from cropline.processes.sources import TableInput


class BiplotInputs(Model):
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
