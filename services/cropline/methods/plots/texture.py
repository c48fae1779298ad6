"""Co-occurrence counts of a plot that arrives in bands of rows."""

import numpy as np

from cropline.methods.texture.cooccurrence import ANGLES, cooccurrence


class Cooccurrences:
    def __init__(self, low: float, high: float, levels: int) -> None:
        self.low, self.high, self.levels = low, high, levels
        self.counts = np.zeros((len(ANGLES), levels, levels), np.int64)
        self._last_row: np.ndarray | None = None

    def start_below(self, row: np.ndarray) -> None:
        """Carry on from a row that another task counts."""
        self._last_row = row

    def add(self, values: np.ndarray) -> None:
        """The next rows, with NaN in the pixels that are not selected."""
        if self._last_row is not None:
            # The row above pairs with the first of these; its own pairs are counted already.
            self.counts -= self._count(self._last_row)
            values = np.vstack([self._last_row, values])
        self.counts += self._count(values)
        self._last_row = values[-1:]

    def _count(self, values: np.ndarray) -> np.ndarray:
        bins = (values - self.low) * self.levels / (self.high - self.low)
        quantised = np.fmin(np.fmax(bins, 0), self.levels - 1).astype(np.uint8)
        return cooccurrence(quantised, ~np.isnan(values), self.levels)
