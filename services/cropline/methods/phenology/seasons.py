"""When seasons start, and which day of its season a date is. Dates are NumPy `datetime64[D]`."""

from dataclasses import dataclass

import numpy as np

from cropline.methods.phenology.series import DatedSeries, site_and_date, site_days

NEW_YEAR = "01-01"
LONGEST_SEASON = 731  # days: biennials and sugar cane fit, a start in the wrong decade does not
# A plot sown from August on is numbered from the New Year to come. The later entries are tried
# when sowings lie on both sides of that line.
LEADS = (153, 122, 92, 61, 31, 0, 184, 214, 245)
DAY, YEAR = np.timedelta64(1, "D"), np.timedelta64(1, "Y")
CLEAR_DAYS = 30  # sowings this near to that line, on both sides, make it move
VISIT_DAYS = 62  # the most between two ratings of a crop that is being followed
OFF_SEASON_DAYS = 90  # the least pause in the ratings that counts as the off-season
FALLOW_DAYS = 60  # the least from a winter crop's last rating to the next one's first
END_OF_APRIL = 120
SOUTHERN_LEAD = 4  # °C, of December to February over April to September
FEWEST_DAYS = 28  # of weather in each of those periods, to compare them


def last_occurrence(month_day: str, dates: np.ndarray) -> np.ndarray:
    """The latest `MM-DD` on or before each date."""
    month, day = map(int, month_day.split("-"))

    def within(years: np.ndarray) -> np.ndarray:
        months = years.astype("datetime64[M]") + np.timedelta64(month - 1, "M")
        return months.astype("datetime64[D]") + (day - 1) * DAY

    years = dates.astype("datetime64[Y]")
    return np.where(within(years) <= dates, within(years), within(years - YEAR))


def across_new_year(sites: np.ndarray, dates: np.ndarray) -> np.ndarray | None:
    """The dates of two ratings of one season that lie on either side of 1 January, if any do."""
    site, rated = site_and_date(np.unique(site_days(sites, dates)))
    years = rated.astype("datetime64[Y]")
    day = (rated - years).astype(np.int64)
    days = np.unique(day)
    pauses = np.diff(days, append=days[-1])
    same = np.diff(site) == 0
    parted, found = same & (np.diff(years) == YEAR), np.zeros(len(same), bool)
    if pauses.max() >= OFF_SEASON_DAYS:  # rated on through New Year, as in the south
        close = same & (np.diff(rated) <= VISIT_DAYS * DAY)
        found[1:-1] = close[:-2] & close[1:-1] & close[2:]
    pauses[days < END_OF_APRIL] = 0
    if pauses.max() >= FALLOW_DAYS:  # first rated in autumn and last in summer, as a winter crop is
        autumn = day > days[pauses.argmax()]
        _, first, count = np.unique(site, return_index=True, return_counts=True)
        winter_crop = autumn[first] & ~autumn[first + count - 1] & (count > 3)
        if 2 * winter_crop.sum() > len(first):
            found |= np.repeat(winter_crop, count)[1:]
    places = np.flatnonzero(found & parted)
    return rated[places[0] : places[0] + 2] if len(places) else None


def summer_at_new_year(
    temperature: DatedSeries, sites: np.ndarray, dates: np.ndarray
) -> np.ndarray:
    """Whether each rating was made in the south, going by that year's weather and the last's."""
    totals = np.r_[0, temperature.values].cumsum()
    new_years = site_days(sites, dates.astype("datetime64[Y]").astype("datetime64[D]"))
    seasons, season_of = np.unique(new_years, return_inverse=True)

    def mean(*spans: tuple[int, int]) -> np.ndarray:
        first, end = np.searchsorted(temperature.keys, seasons + np.array(spans).T[..., None])
        count, total = (end - first).sum(axis=0), (totals[end] - totals[first]).sum(axis=0)
        return np.asarray(total / np.where(count < FEWEST_DAYS, np.nan, count))

    # Days from 1 January: December to February, and April to September on either side.
    return (mean((-31, 59)) - mean((-275, -92), (90, 273)) > SOUTHERN_LEAD)[season_of]


@dataclass(frozen=True)
class Calendar:
    """Day 1 is the same `MM-DD` for every plot, whenever it was sown.

    A plot counts from the last such day up to `lead_days` after its start, and never starts again.
    So autumn-sown wheat has days of 0 and below until New Year, and calendar days from then on.
    """

    day_one: str = NEW_YEAR
    lead_days: int = 0

    def origins(self, starts: np.ndarray) -> np.ndarray:
        return last_occurrence(self.day_one, starts + self.lead_days * DAY)

    def day_of_year(self, starts: np.ndarray, dates: np.ndarray) -> np.ndarray:
        return (dates - self.origins(starts)).astype(np.int64) + 1

    def years(self, starts: np.ndarray) -> np.ndarray:
        """The year in which each season's day 1 falls."""
        return self.origins(starts).astype("datetime64[Y]").astype(np.int64) + 1970


def calendar_for(starts: np.ndarray, day_one: str = NEW_YEAR) -> Calendar:
    """A calendar under which plots sown a few weeks apart count from the same day."""
    for lead in LEADS:
        calendar = Calendar(day_one, lead)
        past_line = (starts + lead * DAY - calendar.origins(starts)).astype(np.int64)
        if not ((past_line < CLEAR_DAYS).any() and (past_line >= 365 - CLEAR_DAYS).any()):
            return calendar
    return Calendar(day_one, LEADS[0])
