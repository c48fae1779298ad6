"""What the analysis of one trait in one field gives. NaN is no value."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


class Component(NamedTuple):
    fit: str  # genotype_random or genotype_fixed
    term: str
    variance: float
    effective_dimension: float


@dataclass
class TraitFit:
    """The analysis of one trait in one field. What could not be estimated is NaN, or absent.

    Attributes
    ----------
    n, mean : The number of plots with a value, and their mean.
    genotypes : Arrays by genotype code: `n`, `raw_mean`, `blue`, `blue_se`, `blup`, `blup_se`,
        `blup_mean_se` and `reliability`. Means and errors are in the trait's unit.
    plots : Arrays by plot: `trend`, `fitted`, `corrected` and the `studentised` residual.
    outliers : The positions of the plots that look wrong.
    model : `spatial` or `blocks`, or None if the trait was skipped.
    heritability : The share of the differences between genotype means that is genetic, from 0 to 1.
    genotype_variance, residual_variance : From the fit with genotypes random, in the trait's unit
        squared.
    deviance : -2 times the REML log-likelihood of that fit.
    cv : The standard deviation of the plots' error, as a percentage of the mean.
    sed, lsd : The average standard error of a difference between two BLUEs, and the least
        significant difference at 5%, in the trait's unit.
    components : Each term's variance and effective dimension, in both fits.
    flags : Why the trait was skipped or needs care.
    """

    n: int
    mean: float
    genotypes: dict[str, np.ndarray]
    plots: dict[str, np.ndarray] = field(default_factory=dict)
    outliers: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    model: str | None = None
    heritability: float = np.nan
    genotype_variance: float = np.nan
    residual_variance: float = np.nan
    deviance: float = np.nan
    cv: float = np.nan
    sed: float = np.nan
    lsd: float = np.nan
    components: list[Component] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)

    def of_genotypes(self, name: str) -> np.ndarray:
        return self.genotypes.get(name, np.full(len(self.genotypes["n"]), np.nan))

    @property
    def best_means(self) -> np.ndarray:
        """The BLUEs, or the raw means where there are none."""
        return self.genotypes.get("blue", self.genotypes["raw_mean"])
