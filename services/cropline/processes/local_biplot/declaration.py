from cropline.processes.declaration import (
    FigureOutput,
    ModelOutput,
    Process,
    TableOutput,
)
from cropline.processes.local_biplot.inputs import BiplotInputs
from cropline.processes.local_biplot.study import BiplotStudy, read_study
from cropline.processes.local_biplot.terms import TERMS


class LocalBiplotInputs(BiplotInputs):
    def prepare(self) -> BiplotStudy:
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
