"""The features that are made from daily weather."""

from cropline.reports.content import Term

WEATHER_TERMS = {
    "gdd": Term(
        "Degree days",
        "The warmth above the base temperature, summed since the season's start, in °C days.",
    ),
    "doy": Term(
        "Day of the year",
        "The day's number, counted from 1 on 1 January or on the first day that was chosen.",
    ),
    "days_since_start": Term(
        "Days since the start", "The days since the plot's own start of season, such as sowing."
    ),
    "site_season": Term(
        "Site and season", "The site, with the year in which its season's day 1 lies."
    ),
    "chill": Term(
        "Winter chill",
        "The chill since the season's start, in hours from 0 to 7.2 °C or in Utah units.",
    ),
    "day_length": Term("Day length", "The hours from sunrise to sunset."),
    "*_cum": Term(
        "Sum over the season",
        "The variable summed from the season's start to this day, in its own unit.",
    ),
}
