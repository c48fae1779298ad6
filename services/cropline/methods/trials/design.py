"""The columns of a trial's two models, for the plots that have a value.

Traits that lack the same plots share a design, and with it all its cross-products.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cropline.limits import check_limit
from cropline.methods.mixed.collinearity import COLLINEAR, independent_in
from cropline.methods.mixed.model import MixedModel
from cropline.methods.mixed.sums import GroupSums
from cropline.methods.preparation.labels import count_pairs, pair_codes
from cropline.methods.trials.layout import LEAST_POSITIONS, FitOptions, Layout
from cropline.methods.trials.splines import surface

SPATIAL_PLOTS, SPATIAL_POSITIONS = 60, 5  # from which `auto` is spatial
TREND = ("linear", "smooth")


@dataclass(frozen=True)
class ModelTerm:
    name: str
    kind: str  # intercept, rep, linear, check, smooth or factor
    columns: np.ndarray


class Design:
    """The design matrix of some `plots`, which are given by their positions in `layout`."""

    def __init__(self, layout: Layout, plots: np.ndarray, options: FitOptions) -> None:
        self.genotypes, self.groups = np.unique(layout.genotypes[plots], return_inverse=True)
        self.is_spatial = _is_spatial(layout, plots, options)
        fixed, random = _terms(layout, plots, options, self.is_spatial)
        terms, widths = [*fixed, *random], [term.columns.shape[1] for term in (*fixed, *random)]
        self.kinds = np.repeat([term.kind for term in terms], widths)
        # Each plot's row of the design, less its genotype's mean row.
        self.deviations = np.hstack([term.columns for term in terms], dtype=float)
        self.reference = self._reference_row()
        self.sums = GroupSums.of(self.deviations, self.groups)

        # Keep the fixed columns that are independent, and the random terms that add to them.
        owners, total = np.repeat(np.arange(len(terms)), widths), self.sums.cross_product(0)
        n_fixed = sum(widths[: len(fixed)])
        x = np.array(independent_in(total[:n_fixed, :n_fixed]))
        explained = total[x] * np.linalg.solve(total[np.ix_(x, x)], total[x])
        whole = np.bincount(owners, total.diagonal())
        left = whole - np.bincount(owners, explained.sum(axis=0))
        # A block that is the same as its rep says nothing more.
        kept = [k for k in range(len(fixed), len(terms)) if left[k] > COLLINEAR * whole[k]]
        self.names = [terms[k].name for k in kept]
        self.widths = tuple(widths[k] for k in kept)
        self.is_smooth = np.array([terms[k].kind == "smooth" for k in kept], bool)
        self.ratio_units = np.append(1 / left[kept], 1 / len(plots))  # genotypes come last

        # With genotypes fixed, only the field's effects that vary within a genotype remain.
        z, within = np.flatnonzero(np.isin(owners, kept)), self.sums.within
        field = x[np.isin(self.kinds[x], ("rep", "linear"))]
        varying = field[within[field, field] > COLLINEAR * total[field, field]]
        beside_genotypes = varying[independent_in(within[np.ix_(varying, varying)])]
        self.is_connected = len(beside_genotypes) == len(field)
        self.genotype_dimension = len(self.genotypes) + len(beside_genotypes) - len(x)
        self.random_columns, self.fixed_columns = np.r_[x, z], np.r_[beside_genotypes, z]

    def _reference_row(self) -> np.ndarray:
        """The place for which means are given: an average rep, and the average of the trend."""
        row = np.where(np.isin(self.kinds, TREND), self.deviations.mean(axis=0), 0)
        row[self.kinds == "intercept"] = 1
        row[self.kinds == "rep"] = 1 / (np.count_nonzero(self.kinds == "rep") + 1)
        return row

    @cached_property
    def _random_sums(self) -> GroupSums:
        return self.sums.take(self.random_columns).grouped_by_size()

    @cached_property
    def _fixed_sums(self) -> GroupSums:
        return self.sums.take(self.fixed_columns)

    def models(self, values: np.ndarray) -> tuple[MixedModel, MixedModel]:
        """The models with genotypes random and with them fixed. `values` have a variance of 1."""
        means = np.bincount(self.groups, values) / self.sums.sizes
        deviations = values - means[self.groups]
        # A perfect fit would leave rounding noise, perhaps negative, inside a logarithm.
        shared, own = deviations @ self.deviations, deviations @ deviations + 1e-12 * len(values)
        random = self._random_sums.with_response(means, np.append(shared[self.random_columns], own))
        fixed = self._fixed_sums.with_response(means, np.append(shared[self.fixed_columns], own))
        return MixedModel(random, self.widths), MixedModel(fixed, self.widths, fixed_groups=True)

    def at_plots(self, coefficients: np.ndarray) -> np.ndarray:
        """Each plot's row times these coefficients, of which there is one for every column."""
        return self.deviations @ coefficients + (self.sums.means @ coefficients)[self.groups]


def _is_spatial(layout: Layout, plots: np.ndarray, options: FitOptions) -> bool:
    positions = layout.fewest_positions(plots)
    if options.model == "auto":
        return len(plots) >= SPATIAL_PLOTS and positions >= SPATIAL_POSITIONS
    return options.model == "spatial" and positions >= LEAST_POSITIONS


def _factors(layout: Layout) -> dict[str, np.ndarray]:
    """The parts of the design. Those that are nested get other levels in each rep."""
    given = {"row": layout.rows, "column": layout.columns, "block": layout.blocks}
    factors = {name: values for name, values in given.items() if values is not None}
    if layout.reps is None:
        return factors
    for name in factors.keys() & (given if layout.positions_restart else {"block"}):
        factors[name] = pair_codes(np.unique(factors[name], return_inverse=True)[1], layout.reps)
    return {"rep": layout.reps} | factors


def _terms(
    layout: Layout, plots: np.ndarray, options: FitOptions, is_spatial: bool
) -> tuple[list[ModelTerm], list[ModelTerm]]:
    """The fixed terms, and the random terms."""
    factors = {name: codes[plots] for name, codes in _factors(layout).items()}
    levels = {name: np.unique(values) for name, values in factors.items()}
    levels = {name: found for name, found in levels.items() if 1 < len(found) < len(plots)}
    effects = len(layout.checks) + sum(map(len, levels.values()))
    check_limit("max_trial_effects", effects, "Reps, blocks, rows, columns and checks in one field")
    indicators = {name: factors[name][:, None] == found for name, found in levels.items()}

    fixed = [ModelTerm("intercept", "intercept", np.ones((len(plots), 1)))]
    if "rep" in indicators:
        fixed.append(ModelTerm("rep", "rep", indicators.pop("rep")[:, 1:]))
    random = [ModelTerm(name, "factor", columns) for name, columns in indicators.items()]
    if is_spatial:
        assert layout.rows is not None and layout.columns is not None
        field = surface(layout.rows, layout.columns, options.row_segments, options.column_segments)
        fixed.append(ModelTerm("linear", "linear", field.linear[plots]))
        random += [
            ModelTerm(name, "smooth", columns[plots]) for name, columns in field.smooth.items()
        ]
    if layout.checks:
        fixed.append(ModelTerm("check", "check", layout.genotypes[plots, None] == layout.checks))
    return fixed, random


def seconds_per_fit(layout: Layout) -> float:
    """A rough cost, by which to share out the work. It grows as the cube of the columns."""
    levels = [len(np.unique(axis)) for axis in (layout.rows, layout.columns) if axis is not None]
    columns: float = sum(levels)
    if len(levels) == 2:  # the splines
        columns += min(20 + len(layout.genotypes) / 5, 200)
    if layout.blocks is not None:
        columns += count_pairs(layout.blocks, layout.blocks if layout.reps is None else layout.reps)
    return 0.002 + 4e-9 * columns**3
