"""What the headings and codes in the tables of `phenology-model` mean."""

from cropline.reports.content import Term

TERMS = {
    "stage": Term("Stage", "The growth stage, as in your ratings."),
    "held_out": Term(
        "Tested on", "What was kept from the model to test it: whole years or whole sites."
    ),
    "new_season": Term(
        "A new season", "Each year was predicted by a model that had learnt from the other years."
    ),
    "new_site": Term(
        "A new site", "Each site was predicted by a model that had learnt from the other sites."
    ),
    "method": Term("Method", "The way in which stages are dated."),
    "thermal-time": Term("Thermal time", "A stage begins when the degree days reach a fitted sum."),
    "forest": Term(
        "Forest",
        "A stage begins when a forest of decision trees first estimates it from the weather "
        "features.",
    ),
    "mean-date": Term(
        "Mean date",
        "A stage begins on the same day every year, which is the yardstick for the other methods.",
    ),
    "stored": Term("Stored", "Whether the model that was saved uses this method."),
    "fold": Term(
        "Validation round", "The part of the ratings that was held out and predicted from the rest."
    ),
    "n": Term("Cases", "The number of held-out cases behind the row's errors."),
    "mae": Term(
        "Mean error",
        "The mean size of the error, in days for a stage and in stage codes for a validation "
        "round; lower is better.",
    ),
    "rmse": Term(
        "Error (RMSE)",
        "The root mean square error, which weighs large misses more, in days for a stage and "
        "otherwise in stage codes; lower is better.",
    ),
    "bias": Term(
        "Bias",
        "The mean error with its sign: above 0, a stage's dates come late, or a validation round's "
        "codes are too high.",
    ),
    "margin": Term("Margin", "A predicted date plus and minus this many days is its 95% interval."),
    "mean_date_mae": Term(
        "Error of the mean date",
        "The mean error in days of taking the same day every year; a useful model's is lower.",
    ),
    "mae_days": Term(
        "Mean error in days",
        "The mean number of days by which a stage's date is missed; lower is better.",
    ),
    "rmse_days": Term(
        "RMSE in days",
        "The root mean square error of the dates, which weighs large misses more; lower is better.",
    ),
    "plain_mean_rmse": Term(
        "Error of the plain mean",
        "The RMSE, in stage codes, of guessing the other ratings' mean; a useful model's is lower.",
    ),
    "baseline_rmse": Term(
        "Error of the baseline",
        "The RMSE, in stage codes, of a forest with only the features that are in every model, "
        "usually the day of the year.",
    ),
    "variety": Term(
        "Variety", "The variety that the sum is for; (any) serves those that are not listed."
    ),
    "base_temperature": Term(
        "Base temperature", "Only warmth above this temperature, in °C, counts towards the stage."
    ),
    "start": Term(
        "Start",
        "The month and day from which degree days are summed, or the column of each plot's own "
        "start.",
    ),
    "start_doy": Term(
        "Start as day of the year",
        "The same start as a day's number; empty if sums run from the season's start.",
    ),
    "degree_days": Term("Degree days needed", "The sum, in °C days, at which the stage begins."),
}
