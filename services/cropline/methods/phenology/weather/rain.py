"""Which variables are rain. Its readings add up, and a missing day is more likely dry than not."""

import numpy as np

FEWEST_VALUES = 20
OFTEN_DRY, MOSTLY_DRY = 0.25, 0.8  # the share of zeros among days, and among a logger's readings
# Rain's values correlate less than this with the next ones. Those of snow depth correlate more.
DAILY_PERSISTENCE, HOURLY_PERSISTENCE = 0.6, 0.85
RUNNING_TOTAL = 0.9  # in a running total, over this share of the steps from above 0 do not fall


def is_rain(values: np.ndarray, headed_as_rain: bool) -> bool:
    """From a column's values in the order of their times, and its heading."""
    values = values[~np.isnan(values)]
    wet = values[values > 0]
    if len(values) < FEWEST_VALUES or len(wet) < 3 or np.ptp(values) == 0:
        return headed_as_rain
    if headed_as_rain:
        steps = np.diff(values)[values[:-1] > 0]
        is_running_total = (steps >= 0).mean() > RUNNING_TOTAL and (steps > 0).sum() >= 3
        return not is_running_total
    dry = np.mean(values == 0)
    if dry < OFTEN_DRY or values.min() < 0 or (wet == 1).all():
        return False
    persistence = np.corrcoef(values[:-1], values[1:])[0, 1]
    # Most falls are light and a few heavy, whereas hours of sunshine spread evenly.
    skewed = wet.max() > 3.5 * np.median(wet)
    return bool(
        skewed and persistence < (HOURLY_PERSISTENCE if dry > MOSTLY_DRY else DAILY_PERSISTENCE)
    )
