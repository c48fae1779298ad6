"""Growth stage and biomass from a plant's image traits.

A classifier recognises the stage, a Gaussian mixture splits each stage into levels of one trait
(the dimension), and a mixed model with an intercept for each stage and level gives the estimate.
Name the columns in `GrowthSettings`, make the rows ready with `growth_samples`, `train`, and call
the model's `predict`. `predict_held_out` shows the error on plants that were not learnt from. The
method is that of Ma et al. (2021).
"""

ENTRY_POINTS = (
    "samples.GrowthSettings",
    "samples.growth_samples",
    "training.train",
    "model.GrowthModel",
    "model.Prediction",
    "validation.predict_held_out",
    "mixed.fit_mixed",
)
