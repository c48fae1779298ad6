"""Linear mixed models, fitted by REML from sums of squares, for trials and growth models.

Reduce the rows to `GroupSums` with `GroupSums.of`, and describe the model with `MixedModel`. Each
random term has a ratio: its variance over the residual variance. `scan_groups` finds the best
ratio where the groups are the only random term, and `newton` finds several. `Solution` gives the
coefficients at those ratios. For a field trial, `trials.fitting.fit_traits` does all of this.
"""

ENTRY_POINTS = (
    "sums.GroupSums",
    "model.MixedModel",
    "search.scan_groups",
    "search.newton",
    "model.Solution",
)
