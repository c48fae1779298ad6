"""The `produkt_*.txt` files of the Deutscher Wetterdienst's open data."""

import polars as pl

from cropline.formats.tables.weather.service_file import ServiceFile

DATE = "MESS_DATUM"
MINUTE_DIGITS = 12  # the date has 8 digits in daily files, 10 in hourly ones, and else 12


def read_dwd(name: str, text: str) -> ServiceFile:
    # Cells are padded with spaces, and every line ends in the word "eor".
    table = text.replace(" ", "").replace(";eor", "")
    return ServiceFile("DWD", table, missing=["-999"], steps=[_with_dates])


def _with_dates(frame: pl.DataFrame) -> pl.DataFrame:
    if DATE not in frame.columns or frame.schema[DATE].is_temporal():
        return frame
    digits = frame[DATE].cast(pl.String)
    padded = digits.str.pad_end(MINUTE_DIGITS, "0")
    moments = padded.str.to_datetime("%Y%m%d%H%M", time_unit="us", strict=False)
    if moments.null_count() > digits.null_count():
        return frame  # left as it is, so that the job can name the rows that are no dates
    return frame.with_columns(moments.dt.date() if (digits.str.len_bytes() == 8).all() else moments)
