from typing import Self

from cropline.processes.declaration import FigureOutput, Process, TableOutput
from cropline.processes.trial_analysis.inputs import TrialInputs
from cropline.processes.trial_analysis.reading import Trial, read_trial
from cropline.processes.trial_analysis.roles import find_roles
from cropline.processes.trial_analysis.terms import TERMS


class TrialAnalysisInputs(TrialInputs):
    def checked(self) -> Self:
        find_roles(self)
        return self

    def prepare(self) -> Trial:
        return read_trial(self)


TRIAL_ANALYSIS = Process(
    id="trial-analysis",
    title="Variety ranking and heritability",
    description="Ranks a trial's genotypes in every trait and on every date, corrected for the "
    "field's trend. It gives heritability, outliers, growth curves, means over sites and stress "
    "tolerance.",
    inputs=TrialAnalysisInputs,
    outputs={
        "table": TableOutput(
            "Genotypes",
            "Select on the BLUP, by which the rank goes. Use the BLUE in further analyses.",
        ),
        "traits": TableOutput(
            "Traits",
            "Heritability and precision of each trait, or a flag that says why it was skipped.",
        ),
        "blues": TableOutput(
            "Genotype means, wide",
            "BLUEs with a row for each genotype, ready for `local-biplot` and `trait-structure`.",
        ),
        "corrected": TableOutput(
            "Corrected plots, wide",
            "A row for each plot, with the field's trend taken out, for predicting yield.",
        ),
        "predictors": TableOutput(
            "Predictors of the target",
            "How well each trait predicts the main trait, for a genotype that had no part in "
            "fitting the line.",
        ),
        "outliers": TableOutput(
            "Plots that look wrong",
            "By chance alone, about one analysis in twenty flags a plot. With two replicates, both "
            "of a genotype's plots are flagged.",
        ),
        "across": TableOutput(
            "Means over environments",
            "Each mean is for the average environment. In the differences between genotypes, a "
            "precise environment counts for more than a noisy one.",
        ),
        "tolerance": TableOutput(
            "Stress tolerance",
            "The rank is by the stress tolerance index (STI), which mostly follows yield, so "
            "read the share that is kept (YSI) beside it.",
        ),
        "curves": TableOutput("Curve features", "For each plot and trait, in days."),
        "plots": TableOutput("Plots", "Each plot's value, trend, fit and residual in every trait."),
        "components": TableOutput("Variance components", "Of both fits of every trait."),
        "ranking": FigureOutput(
            "Leading genotypes",
            "BLUPs with 95% intervals. The highest is on top, or the lowest where lower is better. "
            "Checks are orange.",
        ),
        "heritability": FigureOutput(
            "Heritability",
            "The share of the differences between genotype means that is genetic. From about 0.6, "
            "a trait is good to select on. A grey cell misleads: most plots share one value, or "
            "many have none.",
        ),
        "prediction": FigureOutput("What predicts the target", "Each dot is a genotype's mean."),
        "stress": FigureOutput(
            "Stress against control",
            "A genotype at the top right does well under both, and one on the dashed line loses "
            "nothing.",
        ),
        "environments": FigureOutput(
            "Genotypes by environment",
            "Each BLUE less its environment's mean, in order of rank. A grey cell has no value.",
        ),
        "growth": FigureOutput(
            "Growth curves",
            "Through each genotype's means. Dots mark the dates that were measured.",
        ),
        "field_maps": FigureOutput(
            "The field",
            "What was measured, the trend that was taken out, and what is left. A cross marks an "
            "outlier. The colours span the middle 98% of the plots.",
        ),
        "correction": FigureOutput(
            "Raw against corrected means", "Far from the line, the field had misled the raw mean."
        ),
        "residuals": FigureOutput(
            "Residuals", "They should follow the sloping line, and lie evenly about the level one."
        ),
    },
    steps="cropline.processes.trial_analysis.steps",
    terms=TERMS,
    citation="Rodríguez-Álvarez, Boer, van Eeuwijk and Eilers (2018), Spatial Statistics 23, 52.",
    libraries=("scipy",),
    example={
        "dataset": "DATASET_ID",
        "field_book": "DATASET_ID",
        "genotype": "variety",
        "target": "yield",
    },
)
