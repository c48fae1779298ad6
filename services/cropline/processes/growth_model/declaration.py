from cropline.methods.plants.names import DIMENSIONS
from cropline.processes.common.citations import GROWTH_PAPER
from cropline.processes.declaration import (
    FigureOutput,
    ModelOutput,
    Process,
    TableOutput,
)
from cropline.processes.growth_model.inputs import PREDICTORS, GrowthInputs
from cropline.processes.growth_model.study import GrowthStudy
from cropline.processes.growth_model.terms import TERMS


class GrowthModelInputs(GrowthInputs):
    def prepare(self) -> GrowthStudy:
        return GrowthStudy.of(self)


GROWTH_MODEL = Process(
    id="growth-model",
    title="Plant weight from photographs",
    description="How heavy is a plant that was only photographed? Learns weight, biomass or "
    "leaf area, and the growth stage, from the `plant-traits` of plants that were also weighed. "
    "Reports the error on plants that it did not learn from, and stores a model for `predict`.",
    inputs=GrowthModelInputs,
    outputs={
        "table": TableOutput(
            "Four models on held-out plants",
            "With only a photograph, expect the errors of the last row. A model is of use only "
            "if it beats the plain mean.",
        ),
        "model": ModelOutput("Model", "Use it in `predict`, for plants that were not weighed."),
        "predictions": TableOutput(
            "Predictions", "Per row: each model's held-out estimate, and the full fits' residuals."
        ),
        "dimensions": TableOutput(
            "Traits that form the levels, compared",
            "Each trait gets its own mixed model, and a lower AIC is a better fit. Only the "
            "share within stages says whether the levels matter.",
        ),
        "coefficients": TableOutput(
            "Coefficients",
            "How the estimate depends on each trait. Fitted by REML, with Satterthwaite's "
            "degrees of freedom.",
        ),
        "levels": TableOutput(
            "Stages and levels",
            "The plants in each level of each stage, and how far they lie above or below what "
            "their traits predict.",
        ),
        "classifiers": TableOutput(
            "Stage classifiers compared", "Each classifier on each feature set, on held-out plants."
        ),
        "confusion": TableOutput("Stage confusion", "Held-out rows by true and predicted stage."),
        "embedding": TableOutput("Embedding", "Each row's LLE and PCA coordinates."),
        "fit_figure": FigureOutput(
            "Observed against predicted", "Held-out plants. A perfect estimate lies on the line."
        ),
        "stage_figure": FigureOutput(
            "How well the stage is recognised", "On held-out plants. The diagonal is right."
        ),
        "embedding_figure": FigureOutput(
            "The stages in the space of the dimensions",
            "Where the colours overlap, the dimensions alone cannot tell the stages apart.",
        ),
        "level_figure": FigureOutput(
            "Levels within each stage", "The dimension's histogram, with one curve for each level."
        ),
        "residual_figure": FigureOutput(
            "Errors", "Intervals assume that the residuals follow the straight line."
        ),
    },
    steps="cropline.processes.growth_model.steps",
    terms=TERMS,
    citation=GROWTH_PAPER,
    libraries=("scikit-learn", "scipy"),
    example={
        "dataset": "DATASET_ID",
        "target": "fresh_weight",
        "stage": "stage",
        "predictors": list(PREDICTORS),
        "dimensions": list(DIMENSIONS),
        "fold_group": "variety",
    },
)
