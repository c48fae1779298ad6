"""What the headings and codes in the tables of `feature-groups` mean."""

from cropline.processes.common.terms.weather import WEATHER_TERMS
from cropline.reports.content import Term

TERMS = {
    "group": Term("Group", "A set of features, chosen in one of several ways."),
    "G1": Term(
        "Group G1",
        "Recommended: the features that appear together most in the good subsets (the measure M1).",
    ),
    "G2": Term(
        "Group G2",
        "Recommended: the features of the commonest combinations in the very best subsets (the "
        "measure M2).",
    ),
    "G3": Term(
        "Group G3",
        "For comparison: the features chosen by their correlation with what is predicted.",
    ),
    "G4": Term(
        "Group G4",
        "For comparison: the features chosen by mutual information, which also sees curved "
        "relations.",
    ),
    "G5": Term(
        "Group G5", "For comparison: the features chosen by adding the most helpful one at a time."
    ),
    "core": Term("Core", "The features that G1 and G2 share."),
    "baseline": Term("Baseline", "Only the features that are in every model."),
    "M1": Term(
        "Measure M1",
        "How often features appear together in the best 10% of the retained subsets, with better "
        "subsets counting more.",
    ),
    "M2": Term(
        "Measure M2", "How often features appear together in the best 1% of the retained subsets."
    ),
    "chosen_by": Term(
        "Chosen by",
        "How the features were picked: M1 and M2 count how often they appear together in the best "
        "10% and the best 1% of the retained subsets.",
    ),
    "features": Term(
        "Features", "The columns in the group, besides those that are in every model."
    ),
    "rmse": Term(
        "Error (RMSE)",
        "The typical miss on held-out rows, in the unit of what is predicted or in steps of its "
        "codes; lower is better.",
    ),
    "rmse_std": Term(
        "Spread of the error", "The standard deviation of that error over the repeated validations."
    ),
    "search_rmse": Term(
        "Error in the search", "The error on the rows that chose the groups, which flatters them."
    ),
    "holdout_rmse": Term(
        "Error in the final test",
        "The error on rows that had no part in the search; lower is better.",
    ),
    "plain_mean_rmse": Term(
        "Error of the plain mean",
        "The error of always guessing the mean; a useful group's is lower.",
    ),
    "beats_mean": Term(
        "Beats the mean", "Whether the group predicts clearly better than the plain mean."
    ),
    "feature": Term("Feature", "A column that could be chosen."),
    "m1_score": Term(
        "Score (M1)",
        "How much the feature appears with others in the good subsets, with better subsets "
        "counting more; higher is better.",
    ),
    "m2_support": Term(
        "Share of best subsets (M2)",
        "The share of the very best subsets that hold the feature, from 0 to 1; higher is better.",
    ),
    "in_g1": Term("In G1", "Whether the feature is in the first recommended group."),
    "in_g2": Term("In G2", "Whether the feature is in the second recommended group."),
    "in_core": Term("In the core", "Whether the feature is in both recommended groups."),
    "g1_stability": Term(
        "Stability in G1",
        "The share of resamples that put the feature in G1; near 1 is a firm choice.",
    ),
    "g2_stability": Term(
        "Stability in G2",
        "The share of resamples that put the feature in G2; near 1 is a firm choice.",
    ),
    "core_stability": Term(
        "Stability in the core",
        "The share of resamples that put the feature in the core; under 0.8, it may change on "
        "another run.",
    ),
    "slice": Term("Slice", "The percentage of the retained subsets, counted from the best."),
    "subsets": Term("Subsets", "The number of subsets in the slice."),
    "rmse_limit": Term("Largest error", "The error (RMSE) of the worst subset in the slice."),
    "available": Term("Available", "Whether the search went deep enough to use this slice."),
    "found": Term(
        "Share found",
        "The share of the slice that the search scored, from 0 to 1; after a shortcut it is an "
        "estimate.",
    ),
    **WEATHER_TERMS,
}
