"""A trial's dates as days of its growth curves, counted from sowing where that is known."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.methods.preparation.labels import match_labels
from cropline.methods.preparation.table import as_floats
from cropline.methods.trials.fields import UNDATED, Field

SowingDates = dict[str | None, datetime.date]  # by environment


@dataclass(frozen=True)
class TrialCalendar:
    dates: pl.Series  # by their codes: dates, numbers of days, or names
    first_codes: dict[str | None, int]  # of each environment's first date
    sowing_dates: SowingDates  # empty if they are not known

    @classmethod
    def of(cls, dates: pl.Series, fields: Sequence[Field]) -> Self:
        codes: dict[str | None, list[int]] = {}
        for field in fields:
            dated = [column.date for column in field.trait_columns if column.date != UNDATED]
            codes.setdefault(field.environment, []).extend(dated)
        return cls(dates, {name: min(own, default=0) for name, own in codes.items()}, {})

    def first_date(self, environment: str | None) -> Any:
        return self.dates[self.first_codes[environment]]

    def days(self, field: Field) -> np.ndarray | None:
        """Each date as a day of that field's curves. None if the dates are only names."""
        if self.dates.dtype != pl.Date:
            return as_floats(self.dates) if self.dates.dtype.is_numeric() else None
        day_zero = self.sowing_dates.get(field.environment) or self.first_date(field.environment)
        return (self.dates - day_zero).dt.total_days().to_numpy().astype(float)

    def sown_on(self, sowing_dates: SowingDates) -> Self:
        """With days counted from these dates, which must be of the right season."""
        for name, day in sowing_dates.items():
            if abs((self.first_date(name) - day).days) > 365:
                raise BadInput(
                    f"The sowing date {day} is over a year from the dates of "
                    f"'{name or 'the trial'}'. Give each environment its own 'sowing_date', or add "
                    "a column of sowing dates."
                )
        return replace(self, sowing_dates=sowing_dates)


def given_sowing_dates(
    given: datetime.date | Mapping[str, datetime.date], fields: Sequence[Field]
) -> SowingDates:
    """From one date for all environments, or one for each by its name."""
    if isinstance(given, datetime.date):
        return dict.fromkeys((field.environment for field in fields), given)
    names = pl.Series([field.environment or "" for field in fields])
    found: SowingDates = {}
    for field, name, key in zip(fields, names, match_labels(names, list(given)), strict=True):
        if key is None:
            raise BadInput(f"'sowing_date' has no date for the environment '{name}'.")
        found[field.environment] = given[key]
    return found


def earliest_sowing_dates(sown: pl.Series, fields: Sequence[Field]) -> SowingDates:
    """From the sowing date of each row of the table. Empty if any field has none."""
    found: SowingDates = {}
    for field in fields:
        days = sown.gather(field.rows).drop_nulls().sort()
        if days.is_empty():
            return {}
        found[field.environment] = min(days[0], found.get(field.environment, days[0]))
    return found
