"""Apply a phenology model to the fields' weather, and run on through earlier years."""

from dataclasses import dataclass

import numpy as np

from cropline.methods.feature_groups.encoding import decoded
from cropline.methods.phenology import forecast
from cropline.methods.phenology.features import GDD, Formula
from cropline.methods.phenology.field_days import FieldDays
from cropline.methods.phenology.forest import DailyForest
from cropline.methods.phenology.model import PhenologyModel
from cropline.methods.phenology.season_days import SeasonDays
from cropline.methods.phenology.seasons import last_occurrence
from cropline.methods.phenology.series import site_days
from cropline.methods.phenology.stages import stage_values
from cropline.methods.phenology.stored_weather import DAYS_AFTER
from cropline.methods.phenology.thermal_time import MeanDate
from cropline.methods.phenology.timeline import Timeline
from cropline.progress import Progress, silent

Daily = dict[str, np.ndarray]  # fields x days of each variable


@dataclass(frozen=True)
class FieldStages:
    """Days count from each season's start, and matrices are fields x stages."""

    prediction: np.ndarray  # for each day of each field
    stage: np.ndarray  # likewise, as a position among the stages; -1 before the first
    onsets: np.ndarray  # NaN where the stage is still to come, and infinite if it never came
    ahead: forecast.Forecast | None  # of those to come


def predict_stages(
    model: PhenologyModel, fields: FieldDays, look_ahead: bool = True, progress: Progress = silent
) -> FieldStages:
    """Each field's stage on every day, and the day on which each stage begins.

    Parameters
    ----------
    model : From `fit_model`.
    fields : From `follow_fields`.
    look_ahead : Forecast the stages to come, by running on through each earlier year's weather.
    progress : A function `(share, message="")`, which is told the share of the work that is done.

    Returns
    -------
    A `FieldStages`, in days from each season's start. `stage_dates.stage_dates(model, fields,
    stages)` turns it into a table of dates with their 95% intervals.
    """
    return _Predictor(model, fields).stages(look_ahead, progress)


def _horizons(model: PhenologyModel, fields: FieldDays) -> np.ndarray:
    """For how many days of each field's season a stage may still begin."""
    recipe, starts, dating = fields.recipe, fields.starts, model.meta.dating
    days = np.full(len(starts), recipe.season_days)
    if recipe.season_start:
        days = (last_occurrence(recipe.season_start, starts + 366) - starts).astype(np.int64)
    return np.minimum(days, dating.last_day + DAYS_AFTER + 1) if dating else days


class _Predictor:
    def __init__(self, model: PhenologyModel, fields: FieldDays) -> None:
        self.model, self.fields = model, fields
        self.rule = model.dating_rule(fields.recipe)
        self.horizons = _horizons(model, fields)
        self.n_days = int(max(fields.lengths.max(), self.horizons.max()))

    def stages(self, look_ahead: bool, progress: Progress) -> FieldStages:
        fields, meta, every = self.fields, self.model.meta, np.arange(len(self.fields.ids))
        so_far = [
            forecast.observed(one.series, self._firsts(n, every), fields.lengths, self.n_days)
            for n, one in enumerate(fields.records)
        ]
        days = self._days(so_far, every, fields.lengths)
        estimates = self.rule.estimates(days) if isinstance(self.rule, DailyForest) else None
        timeline = self._timeline(days, estimates)
        positions = timeline.positions(fields.field, fields.day)
        if estimates is not None:
            encoded = self.model.as_encoded(estimates[fields.field, fields.day])
            prediction = decoded(encoded, self.model.codes, meta.encoding)
        else:
            prediction = stage_values(positions, self.model.codes, meta.records)
        stage = np.floor(positions).astype(np.int64)
        if meta.records == "visits":  # the earliest code covers everything before it too
            stage = np.maximum(stage, 0)
        onsets = timeline.onsets()
        onsets[np.isnan(onsets) & (fields.lengths >= self.horizons)[:, None]] = np.inf
        ahead = self._forecast(so_far, estimates, onsets, progress) if look_ahead else None
        return FieldStages(prediction, stage, onsets, ahead)

    def _forecast(
        self,
        so_far: list[Daily],
        estimates: np.ndarray | None,
        onsets: np.ndarray,
        progress: Progress,
    ) -> forecast.Forecast | None:
        rows = np.flatnonzero(np.isnan(onsets).any(axis=1))
        if not len(rows):
            return None
        records, lengths = self.fields.records, self.fields.lengths[rows]
        firsts = [self._firsts(number, rows) for number in range(len(records))]
        past = [{name: values[rows] for name, values in daily.items()} for daily in so_far]
        shifts = list(forecast.years_back(records[0].series, firsts[0] + lengths - 1))
        if isinstance(self.rule, MeanDate):  # it needs no weather
            shifts = [0]
        years = np.full((len(shifts), *onsets.shape), np.nan)
        for number, shift in enumerate(shifts):
            progress(number / len(shifts), "Running on through earlier years")
            daily = [
                forecast.continued(known, one.series, first, lengths, shift)
                for known, one, first in zip(past, records, firsts, strict=True)
            ]
            days = self._days(daily, rows, np.full(len(rows), self.n_days))
            timeline = self._timeline(days, None if estimates is None else estimates[rows])
            years[number, rows] = timeline.onsets(self.horizons[rows])
        return forecast.forecast_of(years, not isinstance(self.rule, MeanDate)) if shifts else None

    def _firsts(self, record: int, rows: np.ndarray) -> np.ndarray:
        """The site-days on which these fields' seasons start, in one table."""
        return site_days(self.fields.records[record].sites.numbers[rows], self.fields.starts[rows])

    def _days(self, daily: list[Daily], rows: np.ndarray, lengths: np.ndarray) -> SeasonDays:
        recipe, fields = self.fields.recipe, self.fields
        formulas: dict[str, Formula] = {}
        for one in fields.records:
            formulas |= one.source.formulas
        return SeasonDays.of(
            recipe.calendar.day_of_year(fields.starts[rows], fields.starts[rows]),
            self.n_days,
            fields.variety[rows],
            lengths,
            {name: values for each in daily for name, values in each.items()},
            formulas,
            {name: values[rows] for name, values in fields.fixed.items()},
            recipe.heat_temperatures if GDD in formulas else [],
        )

    def _timeline(self, days: SeasonDays, estimates: np.ndarray | None) -> Timeline:
        if isinstance(self.rule, DailyForest):
            return self.rule.timeline(days, estimates)
        return self.rule.timeline(days)
