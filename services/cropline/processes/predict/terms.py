"""What the headings and codes in the tables of `predict` mean."""

from cropline.processes.common.terms.images import IMAGE_TERMS
from cropline.processes.common.terms.traits import MEASURING_TERMS, PLANT_TERMS
from cropline.processes.common.terms.weather import WEATHER_TERMS
from cropline.reports.content import Term

TERMS = {
    "input_row": Term(
        "Row", "The row's number in your table, or among the measured images or plants, from 1."
    ),
    "prediction": Term(
        "Prediction", "The model's estimate, in the unit of what it was trained to predict."
    ),
    "lower": Term("Lower limit", "The low or early end of the 95% interval."),
    "upper": Term(
        "Upper limit",
        "The high or late end of the 95% interval; the true value should lie between the limits 19 "
        "times in 20.",
    ),
    "mean": Term(
        "Mean estimate",
        "The estimate to use when adding plants up; it is a little above the prediction, which is "
        "a median.",
    ),
    "stage": Term("Stage", "The growth stage."),
    "stage_source": Term(
        "Source of the stage", "Whether the stage was given in your table or predicted."
    ),
    "level": Term(
        "Level", "The plant's class within its stage, by the trait that forms the model's levels."
    ),
    "date": Term(
        "Date",
        "The day on which the stage begins, or in a table of days the day that the row is for.",
    ),
    "forecast": Term(
        "Forecast",
        "Whether the date lies after the last day of weather, and so rests on earlier years.",
    ),
    "n_years": Term(
        "Earlier years", "The number of earlier years of weather behind a forecast; under 5 is few."
    ),
    "outside_range": Term(
        "Outside the range",
        "Whether a value or date lies beyond those that the model learnt from, so that the error "
        "may be much larger.",
    ),
    **IMAGE_TERMS,
    **PLANT_TERMS,
    **MEASURING_TERMS,
    **WEATHER_TERMS,
    "p_*": Term(
        "Chance of a stage",
        "The probability, from 0 to 1, that the plant is at the stage that the heading names.",
    ),
}
