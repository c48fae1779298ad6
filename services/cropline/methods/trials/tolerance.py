"""Indices of how well each genotype holds up under a stress."""

import numpy as np

from cropline.methods.columns import is_constant
from cropline.methods.trials.ranking import ranks

MILD = 0.1  # a stress intensity under this tells little about tolerance


def tolerance_indices(
    control: np.ndarray, stress: np.ndarray, lower_is_better: bool = False
) -> dict[str, np.ndarray]:
    """The usual indices of stress tolerance, for each genotype.

    Parameters
    ----------
    control, stress : Each genotype's mean without the stress and with it, in the trait's unit.
    lower_is_better : Whether a low value of the trait is the good one.

    Returns
    -------
    Arrays by name: `TOL`, `MP`, `GMP`, `YSI`, `STI`, `SSI`, the `stress_residual` from a line on
    the control, the `rank` by STI, and the trial's stress intensity `SI`. Ratios are NaN unless all
    means are positive and more is better. SSI is NaN too if the stress did not lower the mean.
    """
    has_ratios = not lower_is_better and min(control.min(), stress.min()) > 0
    p, s = (means if has_ratios else np.full(len(means), np.nan) for means in (control, stress))
    intensity = 1 - s.mean() / p.mean()
    sti = (p / p.mean()) * (s / p.mean())
    centred, residuals = control - control.mean(), stress - stress.mean()
    if not is_constant(control):
        residuals -= centred * (centred @ residuals) / (centred @ centred)
    return {
        "TOL": control - stress,
        "MP": (control + stress) / 2,
        "GMP": np.sqrt(p * s),
        "YSI": s / p,
        "STI": sti,
        "SSI": (1 - s / p) / (intensity if intensity > 0 else np.nan),
        "stress_residual": residuals,
        "rank": ranks(sti),
        "SI": np.full(len(p), intensity),
    }
