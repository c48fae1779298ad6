"""The labels that trial reports give to their rows of means, totals and other statistics."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

MEAN_WORDS = r"means?|average|avg|mittelwert|mittel|moyenne|promedio|m[eé]dia|gemiddelde"
TOTAL_WORDS = r"(?:sub-?)?totals?|totaa?le?|sum|summe|somme|suma|gesamt"
# Such as (%), 0.05, at 5% or (P=0.05).
DETAIL = r"\.?(?:[ _]?(?:\(.*\)|\[.*\]|(?:at |@ ?)?(?:p ?[=<≤] ?)?(?:0?[.,]\d+|\d* ?%)))"
SPREADS = r"c\.?v|s\.?[de][dm]?|gd|cd|st(?:d|andard)?\.? ?(?:dev|err)\w*"


def _centre(words: str) -> str:
    """The word alone, after a few others ("Trial mean"), or before "of"."""
    return rf"(?:\S+ ){{0,3}}(?:{words}){DETAIL}?|(?:{words}) (?:of|for|over|across) .+"


MEAN, TOTAL = _centre(MEAN_WORDS), _centre(TOTAL_WORDS)
# No treatment is called like these.
SPREAD = (
    rf"(?:\S+ )?(?:l\.?s\.?d|hsd){DETAIL}?|(?:{SPREADS}){DETAIL}|st(?:d|andard)\.? ?(?:dev|err)\w*"
)
EXTREME, MEDIAN = rf"(?:min|max)(?:imum)?{DETAIL}?", rf"median{DETAIL}?"
# These are also nutrients, replicates, stages and countries.
MINOR = (
    rf"(?:{SPREADS}|{EXTREME}|{MEDIAN}|range|count|n|r ?(?:2|²|\^2|-?squared?)"
    rf"|[pf](?:[- ]?values?)?){DETAIL}?"
)
LONGEST_LABEL = 60


def _whole(*patterns: str) -> str:
    return rf"(?i)^(?:{'|'.join(patterns)})\s*:?$"


BARE_SPREAD = re.compile(_whole(SPREADS))
# Far quicker than the whole patterns, and it rules out nearly every column.
HINTS = [
    *("mean", "av", "mit", "moy", "edi", "édi", "gem", "tot", "sum", "som", "ges", "min", "max"),
    *("sd", "s.d", "cv", "c.v", "std", "stand", "%", "(", "[", "0.", "0,", " ."),
]


@dataclass(frozen=True)
class Statistics:
    """For each row, the kind of statistic that it is labelled as, and where the label is."""

    mean: np.ndarray
    total: np.ndarray
    spread: np.ndarray
    minor: np.ndarray
    extreme: np.ndarray  # a minimum or a maximum, which is minor too
    median: np.ndarray  # minor too
    column: np.ndarray  # the label's, by position; -1 where there is none
    label: np.ndarray  # equal for equal labels in one column; 0 where there is none

    @property
    def centre(self) -> np.ndarray:
        return np.asarray(self.mean | self.total)

    @property
    def major(self) -> np.ndarray:
        return np.asarray(self.centre | self.spread)

    @property
    def is_only(self) -> np.ndarray:
        """Whether no other row has the same label."""
        return np.asarray(np.bincount(self.label)[self.label] == 1)


def find_statistics(texts: Mapping[int, pl.Series], height: int) -> Statistics:
    """`texts` are the columns of text, by position. A row's first such label counts."""
    kinds = np.zeros((6, height), bool)
    column, label = np.full(height, -1), np.zeros(height, np.int64)
    for position, cells in texts.items():
        hinted = cells.filter(cells.str.contains_any(HINTS, ascii_case_insensitive=True))
        if hinted.is_empty() or not _matching(hinted, MEAN, TOTAL, SPREAD, EXTREME, MEDIAN).any():
            continue
        found = np.array(
            [_matching(cells, each) for each in (MEAN, TOTAL, SPREAD, MINOR, EXTREME, MEDIAN)]
        )
        rows = np.flatnonzero(found.any(axis=0) & ~kinds[:3].any(axis=0))
        kinds[:, rows], column[rows] = found[:, rows], position
        label[rows] = label.max() + cells.gather(rows).str.to_lowercase().rank("dense").to_numpy()
    mean, total, spread, minor, extreme, median = kinds
    return Statistics(mean, total, spread, minor & ~spread, extreme, median, column, label)


def is_bare_spread(cells: pl.Series) -> np.ndarray:
    """Such as CV or SE, which may be a variety or a country."""
    # Mostly asked of a few cells, for which polars would spend its time compiling the pattern.
    return np.array([bool(cell and BARE_SPREAD.match(cell)) for cell in cells.to_list()], bool)


def _matching(cells: pl.Series, *patterns: str) -> np.ndarray:
    found = cells.str.contains(_whole(*patterns)) & (cells.str.len_chars() <= LONGEST_LABEL)
    return found.fill_null(False).to_numpy()
