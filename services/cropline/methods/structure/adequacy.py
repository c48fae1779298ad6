"""Which traits repeat others exactly, and whether the rest suit a factor analysis."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from cropline.methods.columns import unit_columns

REDUNDANT = 1e-8  # 1 - R2 on the traits kept so far


@dataclass(frozen=True)
class Adequacy:
    kept: list[int]  # the columns that everything else here describes
    correlation: np.ndarray
    explained: np.ndarray  # each trait's R2 on the others
    kmo: float
    msa: np.ndarray
    chi2: float  # Bartlett's test of sphericity
    df: int
    p_value: float

    @property
    def suitable(self) -> bool:
        # Any two traits have a KMO of exactly 0.5, which rounding must not decide.
        return round(self.kmo, 9) >= 0.5 and self.p_value < 0.05


def adequacy(values: np.ndarray) -> Adequacy | None:
    """Set aside the traits that others fix exactly, and test whether the rest suit factors.

    Parameters
    ----------
    values : Rows by traits, with more rows than traits, no NaN and no constant trait.

    Returns
    -------
    An `Adequacy`, with the positions of the traits that were `kept`, their `correlation` matrix,
    each one's R² on the others (`explained`), the Kaiser-Meyer-Olkin measure (`kmo`, and `msa` for
    each trait), and Bartlett's test (`chi2`, `df` and `p_value`). None if all repeat the first.
    """
    kept, root = _independent(values)
    rows, count = len(values), len(kept)
    if count < 2:
        return None
    # Working from the triangular root keeps the digits that inverting the correlations would lose.
    inverse_root = linalg.solve_triangular(root, np.eye(count))
    correlation, inverse = root.T @ root, inverse_root @ inverse_root.T
    partial = inverse / np.sqrt(np.outer(inverse.diagonal(), inverse.diagonal()))
    off_diagonal = ~np.eye(count, dtype=bool)
    r_squares, partial_squares = (
        (matrix**2).sum(axis=0, where=off_diagonal) for matrix in (correlation, partial)
    )
    chi2 = -(rows - 1 - (2 * count + 5) / 6) * 2 * np.log(np.abs(root.diagonal())).sum()
    df = count * (count - 1) // 2
    with np.errstate(invalid="ignore"):  # traits with no correlation at all have no KMO
        kmo, msa = (
            r_squares.sum() / (r_squares + partial_squares).sum(),
            r_squares / (r_squares + partial_squares),
        )
    p_value = special.chdtrc(df, max(chi2, 0))
    explained = 1 - 1 / inverse.diagonal()
    return Adequacy(kept, correlation, explained, float(kmo), msa, float(chi2), df, float(p_value))


def _independent(values: np.ndarray) -> tuple[list[int], np.ndarray]:
    """The columns that no earlier ones explain, and the triangular root of their correlations."""
    columns = np.asarray(np.linalg.qr(unit_columns(values), mode="r"))  # equal angles, fewer rows
    basis, kept = np.empty_like(columns), list[int]()
    for index, rest in enumerate(columns.T):
        known = basis[: len(kept)]
        for _ in range(2):  # the second pass removes the first one's rounding
            rest = rest - known @ rest @ known
        if rest @ rest > REDUNDANT:
            basis[len(kept)] = rest / np.linalg.norm(rest)
            kept.append(index)
    return kept, np.triu(basis[: len(kept)] @ columns[:, kept])
