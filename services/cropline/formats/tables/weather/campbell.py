"""The TOA5 files of Campbell Scientific's loggers."""

from cropline.formats.tables.weather.service_file import ServiceFile


def read_toa5(name: str, text: str) -> ServiceFile:
    """The column names stand between a line on the logger and two on units and statistics."""
    _logger, names, _units, _statistics, records = (text.split("\n", 4) + [""] * 4)[:5]
    table = f"\n{names}\n\n\n{records}"  # the other lines stay, empty, so rows keep their numbers
    return ServiceFile("Campbell", table, missing=["NAN"], in_celsius=False)
