"""Find the ratios of least deviance: one by a global scan, and several by Newton's method."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from cropline.methods.mixed.derivatives import Derivatives
from cropline.methods.mixed.model import MixedModel, Solution

# The scan over the ratio's logarithm starts at -20, -18, ..., 20.
SCAN, FIRST_STEP, SCANS = np.arange(-10, 11), 2.0, 5

FLOOR = 1e-8  # of a ratio, in its own unit; there it stands for 0
LONGEST_STEP, MOST_STEPS, MOST_HALVINGS = 3, 100, 30
TOLERANCE = 1e-8  # the fall in deviance that a step promises
SAME_PEAK = 0.25  # in every ratio's logarithm


class Optimum(NamedTuple):
    solution: Solution
    is_zero: np.ndarray  # for each ratio
    converged: bool


def scan_ratio(deviance: Callable[[np.ndarray], np.ndarray], problems: int = 1) -> np.ndarray:
    """The ratio of least deviance, from 0 up, for each of several problems at once.

    Ever finer scans are followed by a parabola through the best three points. A whole scan costs
    little more than one value. `deviance` takes ratios as (problems, tries).
    """
    best, step, each = np.zeros(problems), FIRST_STEP, np.arange(problems)
    for _ in range(SCANS):
        deviances = deviance(np.exp(best[:, None] + step * SCAN))
        lowest = 1 + deviances[:, 1:-1].argmin(axis=1)
        best, last_step, step = best + step * SCAN[lowest], step, step / 8
    below, least, above = (deviances[each, lowest + side] for side in (-1, 0, 1))
    curvature = np.where(least < np.minimum(below, above), below - 2 * least + above, np.inf)
    best += last_step * (below - above) / (2 * curvature)
    return np.where(deviance(np.zeros((problems, 1)))[:, 0] <= least + 1e-9, 0, np.exp(best))


def scan_groups(model: MixedModel) -> float:
    """Find the groups' ratio, in a model that has no other random term.

    Parameters
    ----------
    model : A model with random groups and no Z.

    Returns
    -------
    The groups' variance over the residual variance. It may be 0.
    """
    return float(scan_ratio(lambda ratios: model.deviance(ratios[..., None]))[0])


def improve_start(model: MixedModel, ratios: np.ndarray, ratio_units: np.ndarray) -> np.ndarray:
    """A start for `newton`, after two fixed-point steps, which are safe far from the optimum."""
    for _ in range(2):
        solution = Solution(model, ratios)
        if np.isinf(solution.deviance):
            break
        derivatives = Derivatives(solution)
        expected = solution.variance * np.maximum(derivatives.traces, FLOOR / ratio_units)
        ratios = np.maximum(
            ratios * derivatives.squares / expected, np.minimum(ratios, ratio_units)
        )
    return ratios


def newton(
    model: MixedModel, ratios: np.ndarray, ratio_units: np.ndarray, known: Optimum | None = None
) -> Optimum:
    """Find the ratios of least deviance by Newton's method.

    Parameters
    ----------
    model : A model with one ratio or more.
    ratios : Where the search starts.
    ratio_units : For each term, a ratio at which it starts to matter. Steps are in
        log(ratio + unit), so a ratio can reach 0, and leave it again.
    known : An optimum that was found from another start. The search ends if it nears that.

    Returns
    -------
    An `Optimum`, with the `solution`, whether each ratio `is_zero`, and whether the search
    `converged`. It is the optimum that this start leads to, and there may be others.
    """
    floors = FLOOR * ratio_units
    solution = Solution(model, np.maximum(ratios, floors))
    for _ in range(MOST_STEPS):
        if np.isinf(solution.deviance):
            break
        ratios, scales = solution.ratios, solution.ratios + ratio_units
        if known and solution.deviance >= known.solution.deviance:
            apart = np.log(scales / (known.solution.ratios + ratio_units))
            if np.abs(apart).max() < SAME_PEAK:
                return known
        derivatives = Derivatives(solution)
        free = (ratios > floors) | (derivatives.gradient <= 0)
        gradient = scales * derivatives.gradient * free
        hessian = derivatives.hessian() * np.outer(scales * free, scales * free) + np.diag(gradient)
        values, vectors, _ = lapack.dsyev(hessian)
        step = -(vectors @ (gradient @ vectors / np.maximum(np.abs(values), 1e-6))) * free
        if abs(gradient @ step) < TOLERANCE:
            return Optimum(solution, ratios <= floors, True)
        step *= min(1, LONGEST_STEP / np.abs(step).max())
        for _ in range(MOST_HALVINGS):
            tried = Solution(model, np.maximum(ratios + scales * np.expm1(step), floors))
            if tried.deviance <= solution.deviance:
                break
            step /= 2
        if not tried.deviance < solution.deviance:  # rounding hides whatever is left to gain
            return Optimum(solution, ratios <= floors, bool(np.abs(gradient).max() < 1e-2))
        solution = tried
    return Optimum(solution, solution.ratios <= floors, False)
