"""Genotype means and heritability from a field trial, corrected for the field's trend.

Describe one field's plots with a `Layout`, and call `fit_traits`, which gives a `TraitFit` for each
trait. `curve_features` turns a trait's dates into further traits to fit. The fitted means then go
to `means_over_environments`, `tolerance_indices` or `score_predictors`. The spatial model is from
Rodríguez-Álvarez, Boer, van Eeuwijk and Eilers (2018), Spatial Statistics 23, 52.
"""

ENTRY_POINTS = (
    "layout.Layout",
    "layout.FitOptions",
    "fitting.fit_traits",
    "results.TraitFit",
    "curves.curve_features",
    "environments.means_over_environments",
    "tolerance.tolerance_indices",
    "predictors.score_predictors",
)
