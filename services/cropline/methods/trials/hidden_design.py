"""Signs in a trial's table of a design that the model was not told about."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from cropline.methods.preparation.labels import (
    Labels,
    count_pairs,
    count_within,
    is_function_of,
    pair_codes,
)
from cropline.methods.trials.fields import Field, TrialColumns

# The least share of groups that must fit a pattern. It is not 1, since real trials lose plots.
AGREEING_SHARE = 0.8
FEWEST_GROUPS = 3
COMPLETE_SHARE = 0.9  # the least share of the genotypes in a complete block


class KnownDesign:
    """What the named columns say about each plot, to compare the unused columns with."""

    def __init__(self, columns: TrialColumns, fields: Sequence[Field]) -> None:
        self.rows = np.concatenate([field.rows for field in fields])
        self.parts = [part.codes[self.rows] for part in columns.design.values()]
        # These have a code for each plot. Genotypes and reps of different fields differ.
        self.fields = np.repeat(np.arange(len(fields)), [len(field.rows) for field in fields])
        self.genotypes = pair_codes(self.fields, columns.genotypes.codes[self.rows])
        self.reps = self.fields
        if "rep" in columns.design:
            self.reps = pair_codes(self.fields, columns.design["rep"].codes[self.rows])
        self.cells = pair_codes(self.genotypes, self.reps)
        self.has_repeats = _mostly_repeated(self.cells)

    def already_has(self, column: Labels) -> bool:
        """Whether it only describes the genotypes, or repeats a part of the design."""
        levels = column.codes[self.rows]
        if is_function_of(levels, self.genotypes):
            return True
        return any(is_function_of(levels, p) and is_function_of(p, levels) for p in self.parts)

    def looks_like_factor(self, column: Labels) -> bool:
        """Whether each genotype occurs under all its levels, as with a treatment or a site."""
        return self.has_repeats and crosses(self.cells, column.codes[self.rows])

    def looks_like_plots(self, column: Labels) -> bool:
        """Whether it puts the rows into equal groups that each have one genotype."""
        levels = column.codes[self.rows]
        return self._has_one_genotype_each(levels) and _makes_equal_groups(self.fields, levels, 2)

    def looks_like_blocks(self, column: Labels) -> bool:
        """Whether it cuts the reps into equal groups of several genotypes."""
        levels = column.codes[self.rows]
        return not self._has_one_genotype_each(levels) and _makes_equal_groups(self.reps, levels, 3)

    def _has_one_genotype_each(self, levels: np.ndarray) -> bool:
        return is_function_of(self.genotypes, pair_codes(self.fields, levels))


def separates_trials(column: Labels, genotypes: Labels) -> bool:
    """Whether a column has several levels, which mostly hold several genotypes each."""
    known = ~(genotypes.blank | column.blank)
    sizes = count_within(column.codes[known], genotypes.codes[known])
    return bool(np.count_nonzero(sizes) > 1 and np.median(sizes[sizes > 0]) > 1)


def are_complete(blocks: Labels, genotypes: Labels, fields: Labels | None) -> bool:
    """Whether the blocks hold nearly every genotype of their field, which makes them replicates."""
    known = ~(blocks.blank | genotypes.blank)
    if not known.any():
        return False
    field = fields.codes[known] if fields else np.zeros(np.count_nonzero(known), int)
    block, genotype = pair_codes(field, blocks.codes[known]), genotypes.codes[known]
    if_complete = count_within(field, block) @ count_within(field, genotype)
    return bool(count_pairs(block, genotype) >= COMPLETE_SHARE * if_complete)


def rep_may_be_occurrence_number(genotypes: np.ndarray, reps: np.ndarray) -> bool:
    """Whether rep 2 may only mean a genotype's second plot, as in an augmented trial."""
    sizes = np.bincount(np.unique(reps, return_inverse=True)[1])
    has_each_once = len(_sizes(genotypes, reps)) == len(reps)
    is_first_whole = sizes[0] == len(np.unique(genotypes))
    return bool(len(sizes) > 1 and has_each_once and is_first_whole and sizes[1] < 0.6 * sizes[0])


def _sizes(*codes: np.ndarray) -> np.ndarray:
    """The number of plots with each combination of codes."""
    frame = pl.DataFrame({str(n): column for n, column in enumerate(codes)})
    return frame.group_by(frame.columns).len()["len"].to_numpy()


def _mostly_repeated(cells: np.ndarray) -> bool:
    """Whether most plots share their cell, such as a genotype in a rep, with another."""
    sizes = _sizes(cells)
    repeated = np.count_nonzero(sizes > 1)
    return bool(len(sizes) >= FEWEST_GROUPS and repeated >= AGREEING_SHARE * len(sizes))


def crosses(cells: np.ndarray, levels: np.ndarray) -> bool:
    """Whether each cell has every level equally often, as with a treatment or a site."""
    count = len(np.unique(levels))
    if count < 2 or count * FEWEST_GROUPS > len(levels):
        return False
    pairs = pl.DataFrame({"cell": cells, "level": levels}).group_by("cell", "level").len()
    is_even = (pl.len() == count) & (pl.col("len").n_unique() == 1)
    even = pairs.group_by("cell").agg(even=is_even)["even"].to_numpy()
    return bool(len(even) >= FEWEST_GROUPS and even.mean() >= AGREEING_SHARE)


def _makes_equal_groups(wider: np.ndarray, levels: np.ndarray, smallest: int) -> bool:
    """Whether the levels cut each wider group into parts of one size, as blocks cut a rep."""
    sizes = _sizes(wider, levels)
    usual = np.bincount(sizes).argmax()
    cuts = len(sizes) >= max(FEWEST_GROUPS, 2 * len(np.unique(wider)))
    return bool(cuts and usual >= smallest and (sizes == usual).mean() >= AGREEING_SHARE)
