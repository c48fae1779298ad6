"""The usual headings of sites and dates, as patterns for a heading's letters and digits."""

SITES = ("site", "siteid", "station", "stationid", "location", "farm", "env(ironment)?")
DATES = (
    "date",
    "(obs|observation|rating|visit|assessment|sampling)date",
    "(mess)?datum|fecha|datetime(gmt[0-9]+)?|timestamp|yyyymmdd",
)
