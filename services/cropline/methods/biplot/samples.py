"""Which rows and columns of a table enter the analysis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.methods.biplot.scaling import minmax
from cropline.methods.columns import is_constant

MIN_ROWS = 10
MAX_LOSS = 0.2
LARGEST = 1e100  # sums of squares of anything larger could overflow


@dataclass(frozen=True)
class Samples:
    rows: np.ndarray  # positions in the table, from 0
    features: list[str]
    scaled: np.ndarray  # rows x features, each from -1 to 1
    ranges: np.ndarray  # features x 2, in their own units
    target: np.ndarray | None
    without_target: np.ndarray  # positions of dropped rows
    without_feature: np.ndarray
    constant: list[str]
    warnings: list[str]


def select_samples(
    table: pl.DataFrame, features: Sequence[str], target: str | None, max_loss: float = MAX_LOSS
) -> Samples:
    """The complete rows and the features that vary.

    Refuses when gaps in the features cost more than the share `max_loss` of rows with a target.
    """
    values = np.column_stack([_numbers(table[name]) for name in features])
    outcome = None if target is None else _numbers(table[target])
    has_target = np.ones(table.height, bool) if outcome is None else np.isfinite(outcome)
    gaps = ~np.isfinite(values) & has_target[:, None]
    has_gap = gaps.any(axis=1)
    warnings = []
    if not has_target.all():
        warnings.append(f"Rows left out for having no '{target}': {(~has_target).sum():,}.")
    if has_gap.any():
        counts = gaps.sum(axis=0)
        worst = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        where = _listed([f"'{features[p]}' ({counts[p]:,})" for p in worst])
        if (loss := has_gap.sum() / has_target.sum()) > max_loss:
            raise BadInput(
                f"Empty cells would cost {has_gap.sum():,} of {has_target.sum():,} rows "
                f"({loss:.0%}), and the rest may not stand for the trial. They are in {where}. "
                "Put those columns in 'exclude', or raise 'max_row_loss' to accept the loss."
            )
        warnings.append(f"Rows left out for empty cells: {has_gap.sum():,}, in {where}.")
    rows = np.flatnonzero(has_target & ~has_gap)
    if len(rows) < MIN_ROWS:
        raise BadInput(
            f"A map needs at least {MIN_ROWS} complete rows; found {len(rows)}. "
            + " ".join([*warnings, "Add rows, or fill in the empty cells."])
        )

    values = values[rows]
    flat = is_constant(values)
    constant = [name for name, is_flat in zip(features, flat, strict=True) if is_flat]
    varying = [name for name, is_flat in zip(features, flat, strict=True) if not is_flat]
    if constant:
        names = _listed([f"'{name}'" for name in constant])
        if len(varying) < 2:
            raise BadInput(f"A map needs at least 2 features that vary; constant: {names}.")
        warnings.append(f"Features left out for being constant: {names}.")
    values = np.ascontiguousarray(values[:, ~flat])
    if outcome is not None:
        outcome = outcome[rows]
        if (copies := (values == outcome[:, None]).all(axis=0)).any():
            raise BadInput(
                f"Feature '{varying[copies.argmax()]}' is identical to the target '{target}', so "
                "every model would look perfect. Put it in 'exclude'."
            )
    scaled = minmax(values)
    if squeezed := _squeezed(scaled):
        cells = [f"'{varying[p]}' ({values[k, p]:g} in row {rows[k] + 1})" for k, p in squeezed]
        warnings.append(
            f"A few extreme values dwarf the rest of {_listed(cells)}, leaving them little say in "
            "the map. Check them for typing errors."
        )
    return Samples(
        rows=rows,
        features=varying,
        scaled=scaled,
        ranges=np.c_[values.min(axis=0), values.max(axis=0)],
        target=outcome,
        without_target=np.flatnonzero(~has_target),
        without_feature=np.flatnonzero(has_gap),
        constant=constant,
        warnings=warnings,
    )


def distinct_rows(scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different rows in sorted order, and each row's place among them."""
    # In single precision, as UMAP sees them. Sorting whole rows as bytes is the quick way.
    rows = np.ascontiguousarray(scaled, np.float32)
    as_bytes = rows.view(f"V{rows.strides[0]}").ravel()
    _, first, twin = np.unique(as_bytes, return_index=True, return_inverse=True)
    return rows[first], twin


def _numbers(column: pl.Series) -> np.ndarray:
    values = column.cast(pl.Float64).to_numpy()
    if (huge := np.isfinite(values) & (abs(values) > LARGEST)).any():
        raise BadInput(
            f"Column '{column.name}' holds {values[huge][0]:g} in row {huge.argmax() + 1}, which "
            "is too large to be a measurement. Empty the cell if it stands for no data."
        )
    return values


def _squeezed(scaled: np.ndarray) -> list[tuple[int, int]]:
    """The farthest row and the number of each feature with 90% of its rows in 2% of its range."""
    low, high = np.quantile(scaled, [0.05, 0.95], axis=0, method="nearest")
    narrow = np.flatnonzero((high > low) & (high - low < 0.04))
    return [(int(abs(scaled[:, p] - low[p]).argmax()), int(p)) for p in narrow]


def _listed(items: Sequence[str], shown: int = 8) -> str:
    rest = f" and {len(items) - shown} more" if len(items) > shown else ""
    return ", ".join(items[:shown]) + rest
