"""The table of the day on which each field begins each stage, with its interval."""

import numpy as np
import polars as pl

from cropline.methods.phenology.field_days import FieldDays
from cropline.methods.phenology.field_stages import FieldStages
from cropline.methods.phenology.model import PhenologyModel
from cropline.methods.phenology.stages import stage_labels

UNUSUAL_DAYS = 14


def stage_dates(
    model: PhenologyModel, fields: FieldDays, stages: FieldStages, outside: np.ndarray | None = None
) -> pl.DataFrame:
    """A row for each field and dated stage, in which `row` is the field's.

    `outside` marks each day of each field on which a feature is beyond its training range.
    """
    days, margins = stages.onsets.copy(), _margins(model, fields)
    coming, n_years = np.isnan(days), np.zeros(days.shape, np.int64)
    open_ended = np.zeros(days.shape, bool)
    if ahead := stages.ahead:
        days[coming], n_years[coming] = ahead.day[coming], ahead.n_years[coming]
        margins = np.where(coming, np.hypot(margins, ahead.spread), margins)
        open_ended = coming & ~ahead.always_reached
    dated = np.isfinite(days)
    if model.meta.records == "visits":  # none of them saw the first stage begin
        dated[:, 0] = False
    row, stage = np.nonzero(dated)
    day, margin, is_forecast = days[dated].astype(np.int64), np.rint(margins[dated]), coming[dated]
    is_unusual = _at_unusual_times(model, fields.starts[row], stage, day)
    if outside is not None:
        first_days, past = fields.lengths.cumsum() - fields.lengths, ~is_forecast
        is_unusual[past] |= outside[first_days[row[past]] + day[past]]

    def dates(offsets: np.ndarray) -> pl.Series:
        known = np.isfinite(offsets)
        found = fields.starts[row] + np.where(known, offsets, 0).astype(np.int64)
        return pl.Series(np.where(known, found, np.datetime64("NaT", "D")))

    return pl.DataFrame(
        {
            "row": row,
            "stage": stage_labels(model.codes[stage], model.codes, model.meta.stage_names),
            "date": dates(day),
            "outside_range": is_unusual,
            "lower": dates(np.maximum(day - margin, 0)),
            "upper": dates(np.where(open_ended[dated], np.nan, day + margin)),
            "forecast": is_forecast,
            "n_years": pl.Series(n_years[dated]).replace(0, None),
        }
    )


def _at_unusual_times(
    model: PhenologyModel, starts: np.ndarray, stage: np.ndarray, day: np.ndarray
) -> np.ndarray:
    """Whether each date is well before or after every rating of its stage."""
    dating, recipe = model.meta.dating, model.meta.recipe
    if not (dating and recipe):
        return np.zeros(len(day), bool)
    earliest, latest = np.array(dating.rated_doy, float)[stage].T
    doy = recipe.calendar.day_of_year(starts, starts + day)
    return np.asarray((doy < earliest - UNUSUAL_DAYS) | (doy > latest + UNUSUAL_DAYS))


def at_new_sites(model: PhenologyModel, fields: FieldDays) -> np.ndarray:
    known = model.meta.dating.sites if model.meta.dating else []
    return ~fields.records[0].sites.names.is_in(known).to_numpy()


def _margins(model: PhenologyModel, fields: FieldDays) -> np.ndarray:
    """Fields x stages. A new site is in a new season too, so it gets the wider of the two."""
    shape = len(fields.ids), len(model.codes)
    if not (model.meta.dating and (margins := model.meta.dating.margins)):
        return np.full(shape, np.nan)
    widest = np.max(list(margins.values()), axis=0)
    at_known_site = np.array(margins.get("new_season", widest))
    return np.where(at_new_sites(model, fields)[:, None], widest, at_known_site)
