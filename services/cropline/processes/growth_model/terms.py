"""What the headings and codes in the tables of `growth-model` mean."""

from cropline.methods.growth.names import MODELS
from cropline.processes.common.terms.traits import TRAIT_TERMS
from cropline.reports.content import Term

_MODEL_MEANINGS = {
    "regression": "One equation for all plants, with no stages or levels.",
    "regression_stage": "The equation with each plant's recorded stage added, but no levels.",
    "mixed_true_stage": "With stages and levels, for a plant whose stage was recorded.",
    "mixed_predicted_stage": "With stages and levels, for a plant that was only photographed.",
}


def _checks_of(code: str, model: str) -> dict[str, Term]:
    return {
        f"r2_{code}": Term(
            f"R², {model}",
            "The share of the variation explained in the plants that it learnt from; 1 is perfect.",
        ),
        f"adjusted_r2_{code}": Term(
            f"Adjusted R², {model}", "R² with a penalty for the number of traits; higher is better."
        ),
        f"shapiro_w_{code}": Term(
            f"Normality (W), {model}",
            "Shapiro and Wilk's measure of how bell-shaped the errors are; 1 is perfect.",
        ),
        f"shapiro_p_{code}": Term(
            f"Normality (p), {model}", "Under 0.01, the errors are clearly not bell-shaped."
        ),
        f"normal_{code}": Term(
            f"Errors are normal, {model}",
            "Whether the errors are bell-shaped, as the intervals assume.",
        ),
    }


TERMS = {
    "model": Term("Model", "The way in which the estimate was made."),
    **{code: Term(name, _MODEL_MEANINGS[code]) for code, name in MODELS.items()},
    "rrmse": Term(
        "Typical error",
        "The typical miss as a share of each plant's own value, so that 0.1 is 10%; lower is "
        "better.",
    ),
    "coverage": Term(
        "Inside the interval",
        "The share of held-out plants inside their 95% interval; it should be near 0.95.",
    ),
    "rmse": Term(
        "Error (RMSE)",
        "The root mean square error, in the unit of what is predicted; lower is better.",
    ),
    "rmse_over_mean": Term(
        "RMSE over the mean", "That error as a share of the mean of all plants; lower is better."
    ),
    "r2_log": Term(
        "Share explained (R²)",
        "The share of the variation in held-out plants that is predicted, on the log scale; 1 is "
        "perfect.",
    ),
    "n": Term("Plants", "The number of plants behind the row."),
    "plain_mean_rrmse": Term(
        "Error of the plain mean",
        "The typical error of giving every plant the (geometric) mean; a useful model's is lower.",
    ),
    "beats_mean": Term(
        "Beats the mean", "Whether the model predicts clearly better than the plain mean."
    ),
    "dimension": Term(
        "Trait that forms the levels",
        "The trait by which each stage's plants are sorted into levels.",
    ),
    "chosen": Term("Chosen", "Whether the stored model uses this trait."),
    "groups": Term("Groups", "The number of combinations of stage and level that hold plants."),
    "aic": Term(
        "AIC",
        "A score of misfit that penalises extra parameters; lower is better, and a gap of over 10 "
        "is clear.",
    ),
    "bic": Term("BIC", "Like AIC, with a heavier penalty for extra parameters; lower is better."),
    "icc": Term(
        "Share between groups (ICC)",
        "Of the variation that the traits leave, the share that lies between stages and levels, "
        "from 0 to 1.",
    ),
    "icc_reads": Term(
        "Strength of the groups", "That share in words: weak under 0.4, and strong over 0.75."
    ),
    "icc_given_stage": Term(
        "Share within stages",
        "The share that lies between levels once the stage is allowed for; under 0.4, the levels "
        "add little.",
    ),
    "singular": Term(
        "Groups do not differ",
        "If so, the groups differ no more than by chance, and the model is plain regression.",
    ),
    **_checks_of("regression", "regression"),
    **_checks_of("mixed", "mixed model"),
    "shapiro_approximate": Term(
        "Normality test is rough",
        "With over 5,000 plants, the p-values of the test of normality are approximate.",
    ),
    "log_likelihood": Term(
        "Log-likelihood",
        "How well the model fits the plants that it learnt from; higher is better.",
    ),
    "group_variance": Term(
        "Variance between groups",
        "How much stages and levels differ beyond what the traits predict, on the log scale.",
    ),
    "residual_variance": Term(
        "Variance left over",
        "How much plants vary within a group beyond what the traits predict, on the log scale; "
        "lower is better.",
    ),
    "stage": Term("Stage", "The growth stage, as in your table."),
    "level": Term("Level", "The class of plants within the stage."),
    "weight": Term(
        "Share of the stage",
        "The share of the stage's plants that the level is fitted to hold, from 0 to 1.",
    ),
    "mean": Term("Centre of the level", "The level's mean of the trait that forms the levels."),
    "sd": Term("Spread of the level", "The level's standard deviation of that trait."),
    "effect": Term(
        "Effect",
        "How far the group lies above what its traits predict, on the log scale, so that 0.1 is "
        "about 10% more.",
    ),
    "effect_sd": Term(
        "Uncertainty of the effect",
        "The standard deviation of that effect; an effect within twice this may be chance.",
    ),
    "term": Term("Term", "The trait that the coefficient belongs to; ln is its natural logarithm."),
    "intercept": Term("Intercept", "The constant in the equation, on the log scale."),
    "estimate": Term(
        "Coefficient",
        "For a trait under ln, the percent by which the estimate rises when the trait rises by 1%.",
    ),
    "standard_error": Term(
        "Standard error", "The uncertainty of the coefficient; lower is more precise."
    ),
    "df": Term(
        "Degrees of freedom", "How much independent information the coefficient's test rests on."
    ),
    "t": Term(
        "t value",
        "The coefficient over its standard error; beyond about 2 either way, it is unlikely to be "
        "chance.",
    ),
    "p": Term(
        "p-value",
        "The chance of so large a coefficient if the trait had no effect; under 0.05 is usually "
        "taken as real.",
    ),
    **TRAIT_TERMS,
    **{f"ln({code})": Term(f"ln({term.name})", term.meaning) for code, term in TRAIT_TERMS.items()},
}
