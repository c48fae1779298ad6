"""A weather table's faults, which stop a job only if it uses their days."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from cropline.errors import AmbiguousInput, BadInput
from cropline.methods.phenology.series import site_and_date
from cropline.methods.phenology.weather.cleaning import Fault
from cropline.methods.phenology.weather.table import WeatherTable
from cropline.methods.preparation.table import PreparedTable, as_floats
from cropline.phrases import listed, listed_rows, quoted_cell

LISTED_FAULTS = 3


@dataclass
class WeatherFaults:
    """The faults of one table, each with the question that would settle it, if there is one."""

    source: WeatherTable
    sites: list[str]
    keys: np.ndarray  # the site-day of each row
    found: list[tuple[Fault, AmbiguousInput | None]] = field(default_factory=list)

    def add(self, fault: Fault, question: AmbiguousInput | None = None) -> None:
        if len(fault.rows):
            self.found.append((fault, question))

    def numbers(self, table: PreparedTable, name: str, column: str) -> np.ndarray:
        """A column's values, with NaN for a typo or for what may be a code for no data."""
        cells = table.frame.get_column(column)
        written = as_floats(cells)
        if cells.dtype == pl.String:
            rows = np.flatnonzero(np.isnan(written) & cells.is_not_null().to_numpy())
            if len(rows):
                cause = f"text such as {quoted_cell(cells[int(rows[0])])} in '{column}'"
                self.add(Fault(rows, [name], cause, "Correct or empty the cell."))
        try:
            return table.numbers([column])[:, 0]
        except AmbiguousInput as question:
            answers = replace(table.answers, suspect_values="missing")
            values = PreparedTable(table.name, table.frame, answers).numbers([column])[:, 0]
            rows = np.flatnonzero(np.isnan(values) & ~np.isnan(written))
            self.add(Fault(rows, [name], f"what may be a code in '{column}'", ""), question)
            return values

    def empty_cells(self, values: dict[str, np.ndarray]) -> None:
        for fault, _ in self.found:
            for name in fault.variables:
                values[name][fault.rows] = np.nan

    def refuse(self, lacking: Sequence[np.ndarray] | None = None) -> None:
        """Raise the first fault on a site-day among those `lacking` a value, or on any day."""
        days = None if lacking is None else np.concatenate([np.zeros(0, int), *lacking])
        for fault, question in self.found:
            rows = fault.rows if days is None else fault.rows[np.isin(self.keys[fault.rows], days)]
            if len(rows):
                raise question or BadInput(
                    f"'{self.source.role}': {self._described(fault, rows)}. {fault.cure}"
                )

    def warnings(self) -> list[str]:
        if not self.found:
            return []
        faults = [self._described(fault, fault.rows) for fault, _ in self.found]
        named = listed(faults, LISTED_FAULTS, joint="; ")
        return [f"'{self.source.role}' has faults in values that are not used: {named}."]

    def _described(self, fault: Fault, rows: np.ndarray) -> str:
        site, date = site_and_date(self.keys[rows[:1]])
        where = f"site '{self.sites[site[0]]}' on " if self.source.site else ""
        return f"{where}{date[0]}, in {listed_rows(rows)}, has {fault.cause}"
