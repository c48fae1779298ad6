"""Date the growth stages of a crop from its weather.

A `Recipe` says which features to make from a `WeatherTable`, and `rating_features` makes them for
each stage rating. To train, pass that table through `feature_groups.samples.training_samples`,
`place_ratings`, `validate_methods` and `fit_model`. To predict, give new weather to
`follow_fields`, and its result to `predict_stages`. The forest follows Azpiroz, Quartulli and
Olaizola (2023), Applied Sciences 13(19), 10987.
"""

ENTRY_POINTS = (
    "degree_days.degree_days",
    "recipe.Recipe",
    "weather.table.WeatherTable",
    "rating_features.rating_features",
    "rated_rows.place_ratings",
    "validation.validate_methods",
    "fitting.fit_model",
    "field_days.follow_fields",
    "field_stages.predict_stages",
)
