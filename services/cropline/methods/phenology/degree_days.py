"""What a day gives a crop: degree days, chilling and daylight."""

from typing import Literal

import numpy as np

from cropline.errors import BadInput

Cutoff = Literal["extremes", "mean"]
Chilling = Literal["hours", "utah"]

# The upper end of each band in °C, and what an hour in it counts. The last band has no end.
CHILL_BANDS: dict[Chilling, tuple[list[float], list[float]]] = {
    "hours": ([0, 7.2], [0, 1, 0]),
    "utah": ([1.4, 2.4, 9.1, 12.4, 15.9, 18], [0, 0.5, 1, 0.5, 0, -0.5, -1]),
}


def degree_days(temperatures: np.ndarray, base: float, upper: float | None = None) -> np.ndarray:
    """Growing degree days for each day.

    Each temperature is held between `base` and `upper` before they are averaged. With the extremes,
    a base of 10 and an upper temperature of 30, that is the 86/50 method for maize.

    Parameters
    ----------
    temperatures : In °C. Give the daily means as one array, or the minima and the maxima as two
        rows. NaN gives NaN.
    base : The temperature below which the crop does not develop, in °C.
    upper : The temperature above which it develops no faster, in °C.

    Returns
    -------
    What each day adds to the sum, in °C days.
    """
    temperatures = np.atleast_2d(temperatures)
    if len(temperatures) > 2:
        raise BadInput(
            f"'temperatures' has {len(temperatures)} rows. Give the minima and the maxima as two "
            "rows, with a column for each day."
        )
    return np.asarray(np.clip(temperatures, base, upper).mean(axis=0) - base)


def chilling(tmin: np.ndarray, tmax: np.ndarray, model: Chilling) -> np.ndarray:
    """Each day's chill hours (0 to 7.2 °C) or Utah chill units, from its extremes in °C.

    The temperature is taken to follow a sine wave between them.
    """
    ends, weights = CHILL_BANDS[model]
    middle, amplitude = (tmin + tmax) / 2, np.maximum((tmax - tmin) / 2, 1e-9)
    total = np.full(np.shape(middle), float(weights[-1]))
    for end, step in zip(ends, np.diff(weights), strict=True):
        share_below = 0.5 + np.arcsin(np.clip((end - middle) / amplitude, -1, 1)) / np.pi
        total -= step * share_below
    return 24 * total


def day_length(latitude: np.ndarray, dates: np.ndarray) -> np.ndarray:
    """Hours from sunrise to sunset, by equations 24, 25 and 34 of FAO paper 56.

    Parameters
    ----------
    latitude : In degrees, negative in the south.
    dates : As `datetime64[D]`.
    """
    day = (dates - dates.astype("datetime64[Y]")).astype(np.int64) + 1
    declination = 0.409 * np.sin(2 * np.pi * day / 365 - 1.39)
    sunset = -np.tan(np.radians(latitude)) * np.tan(declination)
    return np.asarray(24 / np.pi * np.arccos(np.clip(sunset, -1, 1)))
