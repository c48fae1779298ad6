"""The floor of CfitK-means as a polynomial of an image's position in a series."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import polars as pl
from numpy.polynomial import Polynomial, polynomial
from pydantic import BaseModel, ConfigDict, Field, model_validator

from cropline.errors import BadInput, NumericalFailure
from cropline.methods.preparation.folds import make_folds, splits
from cropline.methods.preparation.labels import Labels
from cropline.methods.preparation.repeats import shared_values
from cropline.methods.preparation.skill import Skill, held_out_skill, plain_means

PAPER_CURVE = Polynomial([11.95, 0.01699, -4.118e-5, 2.273e-8])  # on a scale of 255
MAX_DEGREE = 5
FOLDS = 10


class Curve(BaseModel):
    """A fitted curve, as its model file holds it."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # In rising powers of the position, once `first` to `last` is mapped to -1 to 1.
    coefficients: list[float] = Field(min_length=2, max_length=MAX_DEGREE + 1)
    first: float
    last: float
    position: str | None = None  # the column that held the positions; None for the images' order
    # What the thresholds were measured on, when they came from images.
    signal: Literal["intensity", "inverted", "green"] | None = None
    full_scale: int | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _range_rises(self) -> Self:
        if self.first >= self.last:
            raise ValueError("its first position must come before its last")
        return self

    def at(self, positions: np.ndarray) -> np.ndarray:
        """Beyond the fitted range a polynomial runs away, so the nearer end's value is used."""
        scaled = np.interp(positions, [self.first, self.last], [-1, 1])
        return polynomial.polyval(scaled, self.coefficients)

    def floor(self, position: float, full_scale: int) -> float:
        """The floor of an image whose white is `full_scale`, held between black and white."""
        floor = float(self.at(np.array(position))) * full_scale / (self.full_scale or full_scale)
        return min(max(floor, 0.0), float(full_scale))


def paper_floor(position: float, full_scale: int) -> float:
    """The published curve's floor, for an image whose white is `full_scale`."""
    return float(PAPER_CURVE(position)) * full_scale / 255


@dataclass(frozen=True)
class CurveFit:
    curve: Curve
    coefficients: np.ndarray  # in rising powers of the position itself
    lower: np.ndarray  # their 95% bounds
    upper: np.ndarray
    sse: float
    rmse: float
    r2: float | None  # None when every threshold is the same
    adjusted_r2: float | None


def fit_curve(positions: np.ndarray, thresholds: np.ndarray, degree: int = 3) -> CurveFit:
    """Fit a polynomial to the thresholds of a series of images, by ordinary least squares.

    Parameters
    ----------
    positions : Each image's place in the series, such as its day.
    thresholds : The pixel value that parts plant from background in each image.
    degree : From 1, a straight line, to 5. It needs `degree` + 2 thresholds.

    Returns
    -------
    The fit: its `coefficients` in rising powers of the position, their 95% bounds `lower` and
    `upper`, `rmse` and `r2`. `curve.at(positions)` gives values for the `floor` of `segment`.

    References
    ----------
    Gupta, Kaur and Kaur (2022). Inferring agronomical insights for wheat canopy using image-based
    curve fit K-means segmentation algorithm and statistical analysis. Article 1875013.
    """
    from statsmodels.regression.linear_model import OLS

    check_points(len(positions), len(np.unique(positions)), degree)
    first, last = float(positions.min()), float(positions.max())
    design = polynomial.polyvander(np.interp(positions, [first, last], [-1, 1]), degree)
    if np.linalg.matrix_rank(design) <= degree:
        raise NumericalFailure(
            f"The positions are too bunched to fix a curve of degree {degree}. Lower 'degree'."
        )
    fit = OLS(thresholds.astype(float), design).fit()
    to_raw = np.zeros((degree + 1, degree + 1))
    for power in range(degree + 1):
        to_raw[: power + 1, power] = Polynomial.basis(power, [first, last]).convert().coef
    with np.errstate(divide="ignore", invalid="ignore"):  # a perfect fit has no t value
        raw = fit.t_test(to_raw)
    lower, upper = raw.conf_int().T
    varies = np.ptp(thresholds) > 0
    return CurveFit(
        Curve(coefficients=fit.params.tolist(), first=first, last=last),
        raw.effect,
        lower,
        upper,
        float(fit.ssr),
        float(np.sqrt(fit.mse_resid)),
        float(fit.rsquared) if varies else None,
        float(fit.rsquared_adj) if varies else None,
    )


def held_out_curve(positions: np.ndarray, thresholds: np.ndarray, degree: int = 3) -> Skill:
    """The curve's error at positions that it was not fitted to. Repeats are held out together."""
    units = np.unique(positions, return_inverse=True)[1]
    # Rows that copy one threshold at several positions would predict each other.
    copies = shared_values(thresholds, "threshold", Labels.of(pl.Series(positions)))
    units = copies.codes if copies else units
    folds, predicted = make_folds(len(positions), units, FOLDS, 0), np.empty(len(positions))
    for training, held_out in splits(folds):
        x = positions[training]
        fitted = Polynomial.fit(
            x,
            thresholds[training],
            min(degree, len(np.unique(x)) - 1),
            [positions.min(), positions.max()],
        )
        predicted[held_out] = fitted(positions[held_out].clip(x.min(), x.max()))
    return held_out_skill(thresholds, predicted, plain_means(thresholds, folds), units)


def check_points(points: int, distinct: int, degree: int) -> None:
    if points < degree + 2 or distinct < degree + 1:
        raise BadInput(
            f"A curve of degree {degree} needs {degree + 2} thresholds at {degree + 1} different "
            f"positions; there are {points} at {distinct}. Add some, or lower 'degree'."
        )


def best_threshold(plant: np.ndarray, ground: np.ndarray) -> tuple[int, float]:
    """The lowest T at which {signal >= T} best overlaps a reference, and that IoU.

    Takes the signal's histograms inside and outside the reference mask, which must not be empty.
    """
    found, wrong = np.cumsum(plant[::-1])[::-1], np.cumsum(ground[::-1])[::-1]
    iou = found / (found[0] + wrong)
    return int(iou.argmax()), float(iou.max())
