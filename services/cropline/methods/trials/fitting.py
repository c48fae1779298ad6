"""Genotype means and heritability in one field, corrected for where each plot lies."""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit
from threadpoolctl import ThreadpoolController

from cropline.errors import BadInput
from cropline.methods.columns import is_constant
from cropline.methods.mixed.derivatives import Derivatives
from cropline.methods.mixed.model import MixedModel, Solution
from cropline.methods.mixed.search import Optimum, improve_start, newton, scan_groups
from cropline.methods.trials.design import TREND, Design
from cropline.methods.trials.layout import LEAST_POSITIONS, FitOptions, Layout
from cropline.methods.trials.outliers import find_outliers
from cropline.methods.trials.results import Component, TraitFit
from cropline.progress import Progress, silent

FEWEST_GENOTYPES = 3
FEW_DEGREES = 30  # of freedom, for the residual
NO_VARIANCE = 1e-9  # as a share of the trait's


# NumPy and SciPy each bring a pool of threads, and taking turns between them is ten times slower.
@ThreadpoolController().wrap(limits=1, user_api="blas")
def fit_traits(
    layout: Layout,
    values: np.ndarray,
    options: FitOptions | None = None,
    progress: Progress = silent,
) -> list[TraitFit]:
    """Fit each trait by REML twice: with genotypes random for BLUPs, and fixed for BLUEs.

    The spatial model is that of R's SpATS. A trait's result does not depend on the others.

    Parameters
    ----------
    layout : The plots of one field.
    values : Plots by traits, or one trait. A value that is not finite is left out of that trait.
    options : The model, and whether to drop outliers.
    progress : A function `(share, message="")`, which is told the share of the work that is done.

    Returns
    -------
    A `TraitFit` for each column of `values`.

    References
    ----------
    Rodríguez-Álvarez, Boer, van Eeuwijk and Eilers (2018), Spatial Statistics 23, 52.
    """
    options, fits = options or FitOptions(), dict[int, TraitFit]()
    if options.model == "spatial" and layout.fewest_positions() < LEAST_POSITIONS:
        raise BadInput(
            f"The spatial model needs {LEAST_POSITIONS} rows and {LEAST_POSITIONS} columns of "
            "the whole field in the layout."
        )
    values = np.column_stack([values])  # a single trait may come as a plain array
    # Traits that lack the same plots share one design.
    patterns: dict[bytes, list[int]] = {}
    for trait, known in enumerate(np.isfinite(values).T):
        patterns.setdefault(known.tobytes(), []).append(trait)
    for traits in patterns.values():
        design = None
        for trait in traits:
            progress(len(fits) / values.shape[1])
            fit, design = _fit(layout, values[:, trait], options, design)
            if options.drop_outliers and len(fit.outliers):
                fit = _without_outliers(layout, values[:, trait], options, fit)
            fits[trait] = fit
    return [fits[trait] for trait in range(values.shape[1])]


def _without_outliers(
    layout: Layout, values: np.ndarray, options: FitOptions, first: TraitFit
) -> TraitFit:
    values = values.copy()
    values[first.outliers] = np.nan
    second = _fit(layout, values, options)[0]
    if "studentised" in second.plots:
        second.plots["studentised"][first.outliers] = first.plots["studentised"][first.outliers]
    return replace(second, outliers=first.outliers, flags=[*second.flags, "outliers_dropped"])


def _fit(
    layout: Layout, values: np.ndarray, options: FitOptions, design: Design | None = None
) -> tuple[TraitFit, Design | None]:
    """Also gives the design, for the next trait that has the same plots."""
    plots = np.flatnonzero(np.isfinite(values))
    values, genotypes = values[plots], layout.genotypes[plots]
    counts = np.bincount(genotypes, minlength=layout.n_genotypes)
    means = np.bincount(genotypes, values, layout.n_genotypes) / np.where(counts, counts, np.nan)
    mean = float(values.mean()) if len(plots) else np.nan
    raw = TraitFit(len(plots), mean, {"n": counts, "raw_mean": means})
    if reason := _why_skipped(values, means[genotypes], int(np.count_nonzero(counts))):
        return replace(raw, flags=[reason]), design
    design = design or Design(layout, plots, options)
    return _TraitFitter(layout, design, plots, values).run(raw), design


def _why_skipped(values: np.ndarray, genotype_means: np.ndarray, genotypes: int) -> str | None:
    if not len(values):
        return "empty"
    if is_constant(values):
        return "constant"
    if genotypes < FEWEST_GENOTYPES:
        return "few_genotypes"
    if genotypes == len(values):
        return "unreplicated"
    if np.abs(values - genotype_means).max() < NO_VARIANCE * np.ptp(values):
        return "no_residual_variance"
    return None


def random_optimum(design: Design, model: MixedModel) -> Optimum:
    if not design.widths:
        ratios = np.array([scan_groups(model)])
        return Optimum(Solution(model, ratios), ratios == 0, True)
    ratio_units = design.ratio_units
    first = newton(model, improve_start(model, np.ones(len(ratio_units)), ratio_units), ratio_units)
    if not design.is_spatial:
        return first
    # A spatial likelihood can have several peaks, so the search starts again from a smooth field.
    smooth = np.append(np.where(design.is_smooth, 100 * ratio_units[:-1], 0.1), 1)
    second = newton(model, improve_start(model, smooth, ratio_units), ratio_units, first)
    return second if second.solution.deviance < first.solution.deviance - 1e-6 else first


class _TraitFitter:
    """One trait's two fits. They are made on standardised values, and reported in its own unit."""

    def __init__(self, layout: Layout, design: Design, plots: np.ndarray, values: np.ndarray):
        self.layout, self.design, self.plots, self.values = layout, design, plots, values
        self.centre, spread = values.mean(), np.ptp(values)
        self.scale = spread * ((values - self.centre) / spread).std()
        self.standardised = (values - self.centre) / self.scale

    def run(self, raw: TraitFit) -> TraitFit:
        design, (random, fixed) = self.design, self.design.models(self.standardised)
        if design.genotype_dimension < 1 or random.residual_df <= design.genotype_dimension:
            reason = "disconnected" if design.genotype_dimension < 1 else "no_residual_variance"
            return replace(raw, flags=[reason])
        optimum = random_optimum(design, random)
        if np.isinf(optimum.solution.deviance) or optimum.solution.variance < NO_VARIANCE:
            return replace(raw, flags=["no_residual_variance"])
        fit = replace(raw, model="spatial" if design.is_spatial else "blocks")
        self._add_blups(fit, optimum)
        if np.unique(self.values, return_counts=True)[1].max() > fit.n / 2:
            fit.flags.append("saturated")
        if fit.n - len(design.genotypes) < FEW_DEGREES:
            fit.flags.append("few_replicates")
        if not design.is_connected:
            fit.flags.append("disconnected")
            return fit
        ratios = optimum.solution.ratios[:-1]
        if design.is_spatial and fixed.residual_df < FEW_DEGREES:
            fit.flags.append("variances_held")
            solution, variance = Solution(fixed, ratios), optimum.solution.variance
            is_estimated = np.zeros(len(ratios), bool)
        else:
            solution, is_zero, _ = self._refit(fit, fixed, ratios)
            variance, is_estimated = solution.variance, ~is_zero
        if np.isfinite(solution.deviance):
            self._add_blues(fit, solution, variance, is_estimated)
            self._add_outliers(fit, solution, variance)
        return fit

    def _refit(self, fit: TraitFit, model: MixedModel, ratios: np.ndarray) -> Optimum:
        if len(ratios):
            optimum = newton(model, ratios, self.design.ratio_units[:-1])
        else:
            optimum = Optimum(Solution(model, ratios), np.zeros(0, bool), True)
        if np.isfinite(optimum.solution.deviance):
            self._add_components(fit, "genotype_fixed", self.design.names, optimum)
        return optimum

    def _add_components(self, fit: TraitFit, name: str, terms: list[str], optimum: Optimum) -> None:
        solution, variance = optimum.solution, optimum.solution.variance * self.scale**2
        variances = np.where(optimum.is_zero, 0, solution.ratios * variance).tolist()
        dimensions = np.where(optimum.is_zero, 0, Derivatives(solution).effective_dimensions)
        found = zip(terms, variances, dimensions.tolist(), strict=True)
        fit.components += [Component(name, *component) for component in found]
        left = solution.model.residual_df - float(dimensions.sum())
        fit.components.append(Component(name, "residual", variance, left))
        if not optimum.converged and "not_converged" not in fit.flags:
            fit.flags.append("not_converged")

    def _add_blups(self, fit: TraitFit, optimum: Optimum) -> None:
        design, solution, sums = self.design, optimum.solution, optimum.solution.model.sums
        self._add_components(fit, "genotype_random", [*design.names, "genotype"], optimum)
        genotype, residual = fit.components[-2:]
        fit.genotype_variance, fit.residual_variance = genotype.variance, residual.variance
        fit.heritability = genotype.effective_dimension / design.genotype_dimension
        fit.deviance = solution.deviance + 2 * solution.model.residual_df * np.log(self.scale)

        ratio = 0.0 if optimum.is_zero[-1] else solution.ratios[-1]
        shrinkage = ratio * sums.weights(ratio)  # the share of a genotype's residual that is kept
        effects = shrinkage * solution.group_residuals
        means, unexplained = sums.means[:, :-1], ratio * (1 - shrinkage)
        errors = unexplained + shrinkage**2 * solution.error_variances(means)
        # A check's effect is fixed, so only its mean has an error.
        check_columns = means * (design.kinds[design.random_columns] == "check")
        errors[check_columns.any(axis=1)] = np.nan
        reference = design.reference[design.random_columns] + check_columns
        mean_errors = unexplained + solution.error_variances(reference - shrinkage[:, None] * means)
        coefficients = np.zeros(len(design.kinds))
        coefficients[design.random_columns] = solution.coefficients
        check_effects = design.sums.means @ (coefficients * (design.kinds == "check"))
        blups = design.reference @ coefficients + check_effects + effects
        self._set_genotypes(
            fit,
            blup=self.centre + self.scale * blups,
            blup_se=self.scale * np.sqrt(errors * solution.variance),
            blup_mean_se=self.scale * np.sqrt(mean_errors * solution.variance),
            reliability=np.clip(1 - errors / ratio, 0, 1) if ratio else errors * 0,
        )
        fitted = design.at_plots(coefficients) + effects[design.groups]
        trend = design.at_plots(coefficients * np.isin(design.kinds, TREND))
        self._set_plots(
            fit,
            trend=self.scale * (trend - trend.mean()),
            fitted=self.centre + self.scale * fitted,
            corrected=self.values - self.scale * (fitted - blups[design.groups]),
        )
        if not ratio:
            fit.flags.append("no_genetic_variance")

    def _add_blues(
        self, fit: TraitFit, solution: Solution, variance: float, is_estimated: np.ndarray
    ) -> None:
        sums, reference = solution.model.sums, self.design.reference[self.design.fixed_columns]
        apart, count = sums.means[:, :-1] - reference, len(sums.sizes)
        errors = 1 / sums.sizes + solution.error_variances(apart)
        of_total = (1 / sums.sizes).sum() + solution.error_variances(apart.sum(axis=0)[None])[0]
        deviation = self.scale * np.sqrt(variance)
        blues = solution.group_residuals + reference @ solution.coefficients
        self._set_genotypes(
            fit, blue=self.centre + self.scale * blues, blue_se=deviation * np.sqrt(errors)
        )
        of_contrasts = errors.sum() - of_total / count
        fit.sed = deviation * np.sqrt(2 * of_contrasts / (count - 1))
        degrees = _degrees_of_freedom(
            solution, apart - apart.mean(axis=0), of_contrasts, is_estimated
        )
        fit.lsd = stdtrit(degrees, 0.975) * fit.sed
        fit.cv = 100 * deviation / self.centre if self.centre > 0 else np.nan

    def _add_outliers(self, fit: TraitFit, solution: Solution, variance: float) -> None:
        design, sums = self.design, solution.model.sums
        rows = design.deviations.take(design.fixed_columns, axis=1)
        residuals = self.standardised - sums.means[design.groups, -1] - rows @ solution.coefficients
        shares = 1 - 1 / sums.sizes[design.groups] - solution.error_variances(rows)
        studentised = residuals / np.sqrt(variance * np.where(shares < 1e-8, np.nan, shares))
        self._set_plots(fit, studentised=studentised)
        fit.outliers = self.plots[find_outliers(studentised, design.groups)]

    def _set_genotypes(self, fit: TraitFit, **columns: np.ndarray) -> None:
        fit.genotypes |= _pad_with_nan(columns, self.design.genotypes, self.layout.n_genotypes)

    def _set_plots(self, fit: TraitFit, **columns: np.ndarray) -> None:
        fit.plots |= _pad_with_nan(columns, self.plots, len(self.layout.genotypes))


def _degrees_of_freedom(
    solution: Solution, contrasts: np.ndarray, total_variance: float, is_estimated: np.ndarray
) -> float:
    """Satterthwaite's, for the sum of the contrasts' variances, which is `total_variance`.

    Estimating the ratios of blocks, rows and columns uses up some of the residual's.
    """
    most = solution.model.residual_df
    if not is_estimated.any():
        return most
    derivatives = Derivatives(solution)
    by_column = ((contrasts @ solution.covariance) ** 2).sum(axis=0)
    # How the log of that sum changes with each ratio, directly and through the residual variance.
    slopes = derivatives.members @ by_column * derivatives.precisions**2 / total_variance
    slopes = (slopes - derivatives.squares / (most * solution.variance))[is_estimated]
    hessian = derivatives.hessian()[np.ix_(is_estimated, is_estimated)]
    spread = slopes @ np.linalg.lstsq(hessian, slopes, rcond=None)[0]
    return float(max(1 / (1 / most + max(spread, 0)), 1))


def _pad_with_nan(
    columns: dict[str, np.ndarray], places: np.ndarray, size: int
) -> dict[str, np.ndarray]:
    """Columns of length `size`, with their values at `places` and NaN elsewhere."""
    whole = np.full((len(columns), size), np.nan)
    whole[:, places] = list(columns.values())
    return dict(zip(columns, whole, strict=True))
