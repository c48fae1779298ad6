from typing import Literal, Self

from pydantic import Field

from cropline.errors import BadInput
from cropline.limits import check_limit
from cropline.methods.biplot.samples import MAX_LOSS, MIN_ROWS
from cropline.phrases import quoted
from cropline.processes.columns import Column, Columns, NumberColumn
from cropline.processes.common.answers import LabelCase, MaxRowLoss, SuspectValues
from cropline.processes.common.feature_inputs import FeatureInputs
from cropline.processes.common.units import FOLD_GROUP_HELP, Unit
from cropline.processes.declaration import FigureOutput, ModelOutput, Process, Seed, TableOutput

MAX_CLUSTERS = 50


class LocalBiplotInputs(FeatureInputs):
    target: NumberColumn | None = Field(
        default=None, description="The column to explain and predict, such as yield or a score."
    )
    group: Column | None = Field(
        default=None,
        description="A column such as species or treatment. The features' links to the target "
        "are also given for each of its levels.",
    )
    time: Column | None = Field(
        default=None,
        description="The date or stage of each row. It is outlined on the maps, and the "
        "regressions are scored on dates that they have not seen, as well as on unseen plots.",
    )
    fold_group: Unit | None = Field(default=None, description=FOLD_GROUP_HELP)
    keep: Columns = Field(default=[], description="Columns to copy to `table`, such as ids.")
    n_clusters: int = Field(
        default=4, ge=1, le=MAX_CLUSTERS, description="How many clusters to split the map into."
    )
    labels: Column | None = Field(
        default=None, description="A column that gives each row's cluster, in place of k-means."
    )
    seed: Seed = 42
    n_neighbors: int | None = Field(
        default=None,
        ge=2,
        le=200,
        description="Neighbours that shape the map. By default, half the square root of the "
        "number of rows, kept between 5 and 100.",
    )
    min_dist: float = Field(
        default=0.75, ge=0, le=1, description="Lower values pack the map's points more tightly."
    )
    n_epochs: int | None = Field(
        default=None,
        ge=20,
        le=2000,
        description="Passes that refine the map. By default 500, or 200 above 10,000 rows.",
    )
    cluster_scaling: Literal["minmax", "none"] = Field(
        default="minmax", description="Whether features are scaled again inside each cluster."
    )
    alignment: Literal["similarity", "affine", "orthogonal"] = Field(
        default="similarity",
        description="How arrows are laid on the map: turned and resized, also stretched (which "
        "distorts their angles), or only turned.",
    )
    loading_power: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="The power of the singular values in the arrows. At 1, their angles come "
        "closest to Pearson's correlation.",
    )
    relevance: Literal["softmax", "abs_sum"] = Field(
        default="softmax", description="How a feature's two loadings become one relevance."
    )
    include_target: bool = Field(
        default=False,
        description="Let the target shape the map and have an arrow. It is never a predictor.",
    )
    max_row_loss: MaxRowLoss = MAX_LOSS
    max_arrows: int = Field(
        default=40,
        ge=1,
        le=60,
        description="How many features a biplot panel draws, the most relevant first.",
    )
    label_case: LabelCase = None
    suspect_values: SuspectValues = None

    @property
    def roles(self) -> list[str]:
        """The columns that have another part to play, and so are never features."""
        named = (self.target, self.group, self.time, *(self.fold_group or ()), self.labels)
        return [name for name in named if name is not None]

    def chosen_features(self) -> list[str]:
        # A kept column is an id, unless it was also named as a feature.
        return self.feature_names([*self.roles, *(self.keep if self.features is None else ())])

    def checked(self) -> Self:
        schema, features = self.dataset.schema, self.chosen_features()
        if len(features) < 2:
            raise BadInput(
                f"A map needs at least 2 features, and {quoted(features) or 'none'} is left. "
                "Name more; the target, group and time columns do not count."
            )
        if self.include_target and self.target is None:
            raise BadInput("'include_target' needs a 'target'.")
        if schema.rows < MIN_ROWS:
            raise BadInput(f"A map needs at least {MIN_ROWS} rows; the table has {schema.rows}.")
        if self.labels is None and self.n_clusters > schema.rows:
            raise BadInput(
                f"'n_clusters' is {self.n_clusters}, but the table has only {schema.rows} rows."
            )
        used = {*features, *self.roles}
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
            "One row per sample: its `input_row` (from 1), place on the map, cluster and scores "
            "on the classical biplot, with the target, group, time and kept columns.",
        ),
        "clusters": TableOutput(
            "Clusters",
            "Each cluster's size and centre, the shares of its variance that its two components "
            "explain, and the fit (1 at best) and matrix with which they lie on the map.",
        ),
        "arrows": TableOutput(
            "Arrows", "Each feature's two component weights and its arrow, in each subset."
        ),
        "relevance": TableOutput(
            "Relevance",
            "How much each feature varies with a subset's two components: raw, and from 0 to 1.",
        ),
        "correlations": TableOutput(
            "Correlations",
            "For each pair of features in each subset: Pearson's r, and the cosine between their "
            "arrows.",
        ),
        "feature_target": TableOutput(
            "Features and the target",
            "Both kinds of correlation with the target, for each subset and each group.",
        ),
        "regression": TableOutput(
            "Regressions",
            "`r2_mean` is from shuffled rows, which flatters repeated measurements. Where there "
            "are grouped scores, which hold out whole plots and dates, trust those: `rmse` and "
            "`beats_mean` are from the same folds. A cluster's R² is measured against its own, "
            "narrower spread, so it cannot be compared with that of all rows.",
        ),
        "regression_grid": TableOutput(
            "Regression grid", "The score of every setting, with that of each fold."
        ),
        "importances": TableOutput(
            "Importances", "How much each regression uses each feature: raw, and from 0 to 1."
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
            "Each kind of bar runs from 0 for the least feature to 1 for the greatest. Biplot "
            "relevance ignores the target; the regressions' importances serve it.",
        ),
    },
    steps="cropline.processes.local_biplot.steps",
    citation="Triana-Martinez et al. (2024), Remote Sensing 16(15), 2854, doi:10.3390/rs16152854.",
    libraries=("umap-learn", "scikit-learn", "scipy", "numba"),
    example={
        "features": ["*_median"],
        "exclude": ["block"],
        "target": "yield_t_ha",
        "group": "treatment",
        "keep": ["plot"],
    },
)
