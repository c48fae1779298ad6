"""The complete rows of a table, scaled for the map."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from cropline.errors import BadInput
from cropline.methods.biplot.empty_cells import MAX_LOSS, MIN_ROWS, features_to_keep
from cropline.methods.biplot.scaling import minmax
from cropline.methods.preparation.adjustments import messages
from cropline.methods.preparation.complete_rows import CompleteRows, complete_rows
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import listed, quoted


@dataclass(frozen=True)
class BiplotSamples:
    rows: np.ndarray  # positions in the table, from 0
    features: list[str]
    scaled: np.ndarray  # rows x features, each from -1 to 1
    ranges: np.ndarray  # features x 2, in their own units
    target: np.ndarray | None
    without_target: np.ndarray  # positions of dropped rows
    without_feature: np.ndarray
    constant: list[str]


def rows_to_map(
    table: PreparedTable,
    features: Sequence[str],
    target: str | None,
    max_loss: float = MAX_LOSS,
    optional_features: Collection[str] = (),
    proof_columns: Sequence[str] = (),
) -> CompleteRows:
    """The complete rows. The last three arguments are those of `features_to_keep`."""
    noted = len(table.notes)
    found = complete_rows(table, features, target, optional=set(features), max_loss=1)
    lost = len(found.without_feature)
    if lost > max_loss * (lost + len(found.rows)):
        features, warnings = features_to_keep(
            table, features, target, max_loss, optional_features, proof_columns
        )
        table.notes[noted:] = warnings  # the rows are chosen afresh, and so are their notes
        found = complete_rows(table, features, target, optional=set(features), max_loss=1)
    if len(found.rows) < MIN_ROWS:
        raise BadInput(
            f"A map needs at least {MIN_ROWS} complete rows; found {len(found.rows)}. "
            + " ".join([*messages(table.notes), "Add rows, or fill in the empty cells."])
        )
    if len(found.features) < 2:
        raise BadInput(
            f"A map needs at least 2 features that vary; constant: {quoted(found.constant)}."
        )
    return found


def scale_samples(found: CompleteRows) -> tuple[BiplotSamples, list[str]]:
    """The samples, and a warning if scaling has flattened a feature."""
    values, scaled, warnings = found.values, minmax(found.values), []
    if dwarfed := _dwarfed_features(scaled):
        cells = [
            f"'{found.features[column]}' ({values[row, column]:g} in row {found.rows[row] + 1})"
            for row, column in dwarfed
        ]
        warnings.append(
            f"A few extreme values dwarf the rest of {listed(cells, 8)}, leaving them little say "
            "in the map. Check them for typing errors."
        )
    samples = BiplotSamples(
        rows=found.rows,
        features=found.features,
        scaled=scaled,
        ranges=np.c_[values.min(axis=0), values.max(axis=0)],
        target=found.target,
        without_target=found.without_target,
        without_feature=found.without_feature,
        constant=found.constant,
    )
    return samples, warnings


def distinct_rows(scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different rows in sorted order, and each row's place among them."""
    # In single precision, as UMAP sees them. Sorting whole rows as bytes is the quick way.
    rows = np.ascontiguousarray(scaled, np.float32)
    as_bytes = rows.view(f"V{rows.strides[0]}").ravel()
    _, first, distinct_of_row = np.unique(as_bytes, return_index=True, return_inverse=True)
    return rows[first], distinct_of_row


def _dwarfed_features(scaled: np.ndarray) -> list[tuple[int, int]]:
    """For each feature with 90% of its rows in 2% of its range: its farthest row, and itself."""
    low, high = np.quantile(scaled, [0.05, 0.95], axis=0, method="nearest")
    narrow = np.flatnonzero((high > low) & (high - low < 0.04))
    return [(int(abs(scaled[:, p] - low[p]).argmax()), int(p)) for p in narrow]
