"""What to do when empty cells would cost a map too many of its rows."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from cropline.errors import BadInput
from cropline.methods.columns import is_constant
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import counted, listed, listed_rows, quoted

MAX_LOSS = 0.2  # traits measured on vegetation are empty on exactly the worst plots
MIN_ROWS = 10
MOST_ADVISED = 12  # columns that a refusal asks to have left out


def features_to_keep(
    table: PreparedTable,
    features: Sequence[str],
    target: str | None,
    max_loss: float,
    optional_features: Collection[str] = (),
    proof_columns: Sequence[str] = (),
) -> tuple[list[str], list[str]]:
    """The features whose gaps cost at most `max_loss` of the measured rows, and the warnings.

    Parameters
    ----------
    optional_features : The features that may be left out, if their own gaps cost too much.
    proof_columns : Other columns in which a value shows that a row was measured.
    """
    values = table.numbers(features)
    filled = np.isfinite(values)
    has_target = np.ones(len(values), bool)
    if target:
        has_target = np.isfinite(table.numbers([target])[:, 0])
    varies = ~is_constant(np.where(filled, values, np.nan))  # a constant one's gaps cost no rows
    measured = filled[:, varies].any(axis=1)
    for name in proof_columns:
        measured |= table.frame.get_column(name).is_not_null().to_numpy()

    warnings = []
    if len(unmeasured := np.flatnonzero(has_target & ~measured)):
        warnings.append(
            f"No feature at all was measured in {counted(len(unmeasured), 'row')} of "
            f"{has_target.sum():,} ({listed_rows(unmeasured)}), as happens to plots outside the "
            "images. Such rows are left out, and do not count towards 'max_row_loss'."
        )
    gaps = ~filled[has_target & measured] & varies
    if gaps.any(axis=1).sum() <= max_loss * len(gaps):
        return list(features), warnings

    share = max(max_loss, MAX_LOSS)  # a stricter limit must not make every small gap cost a column
    sparse = np.isin(features, list(optional_features)) & (gaps.sum(axis=0) > share * len(gaps))
    if (varies & ~sparse).sum() < 2:
        sparse[:] = False
    names = np.array(features, object)
    if sparse.any():
        warnings.append(
            f"Left out {counted(int(sparse.sum()), 'feature')} for being empty in over "
            f"{share:.0%} of the {len(gaps):,} measured rows: {quoted(names[sparse].tolist())}. "
            "To use one, name it in 'features' and raise 'max_row_loss'."
        )
    used = varies & ~sparse
    if gaps[:, used].any(axis=1).sum() > max_loss * len(gaps):
        raise _refusal(gaps[:, used], names[used].tolist(), max_loss, gaps.any(axis=1))
    return names[~sparse].tolist(), warnings


def _refusal(gaps: np.ndarray, names: list[str], max_loss: float, any_gap: np.ndarray) -> BadInput:
    """The error for too many gaps, which advises only changes that would let the job run.

    `any_gap` marks the rows with a gap in any feature, including those that were left out.
    """
    rows, lost, counts = len(gaps), int(gaps.any(axis=1).sum()), gaps.sum(axis=0)
    emptiest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    where = listed([f"'{names[column]}' ({counts[column]:,})" for column in emptiest], 8)
    cures = []
    for count in range(1, min(MOST_ADVISED, len(names) - 2) + 1):
        still_lost = gaps[:, emptiest[count:]].any(axis=1).sum()
        if still_lost <= max_loss * rows and rows - still_lost >= MIN_ROWS:
            cures.append(f"add {quoted([names[c] for c in emptiest[:count]])} to 'exclude'")
            break
    # A higher limit may bring back features that were left out, so it must cover their gaps too.
    if (complete := rows - int(any_gap.sum())) >= MIN_ROWS:
        enough = math.floor(100 * (rows - complete) / rows + 1) / 100
        cures.append(f"set 'max_row_loss' to {enough:g} to go on with {complete:,} rows")
    advice = ", or ".join(cures) or "fill in the cells, or give 'features' that have fewer gaps"
    return BadInput(
        f"Empty cells would cost {lost:,} of {rows:,} measured rows ({lost / rows:.0%}), and the "
        f"rest may not stand for the trial. They are in {where}. {advice[0].upper()}{advice[1:]}."
    )
