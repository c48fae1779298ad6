"""Parquet: loaded and brought to the six column types."""

import math

import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables.cells import RawTable, blanked, check_text, named_table
from cropline.limits import check_size
from cropline.phrases import quoted_cell

DAMAGE = (pl.exceptions.PolarsError, OSError, ValueError)


def read_parquet(name: str, content: bytes) -> RawTable:
    try:
        scan = pl.scan_parquet(content)
        schema = scan.collect_schema()
        check_size(name, scan.select(pl.len()).collect().item(), len(schema))
        for column, dtype in schema.items():
            if dtype.is_nested() or dtype == pl.Binary:
                raise BadInput(
                    f"Column {quoted_cell(column)} of '{name}' holds {dtype.base_type()} values. "
                    "Give each cell one number, date or piece of text, or leave the column out."
                )
        frame = scan.collect()
        table = named_table(frame.get_columns(), frame.columns, {"format": "parquet"})
        table.columns = [_plain_type(name, cells, table) for cells in table.columns]
        check_text(name, table.columns)
    except BadInput:
        raise
    except DAMAGE as error:
        cause = quoted_cell(str(error).partition("\n")[0])
        raise BadInput(f"'{name}' is a damaged Parquet file ({cause}). Send it again.") from None
    return table


def _plain_type(name: str, cells: pl.Series, table: RawTable) -> pl.Series:
    dtype = cells.dtype
    if dtype.is_integer() or (isinstance(dtype, pl.Decimal) and not dtype.scale):
        whole = cells.cast(pl.Int64, strict=False)
        return whole if whole.count() == cells.count() else cells.cast(pl.String)
    if dtype.is_numeric() or dtype == pl.Null:
        cells = cells.cast(pl.Float64)
        if math.isfinite(cells.sum()):
            return cells
        if (infinite := cells.is_infinite()).any():
            where = table.quote_cells(cells, infinite)
            table.warnings.append(f"Column '{table.name_of(cells)}' has {where}, read as no value.")
        return blanked(cells, ~cells.is_finite())
    if dtype in (pl.Date, pl.Datetime):
        if isinstance(dtype, pl.Datetime):
            cells = cells.dt.replace_time_zone(None).dt.cast_time_unit("us")
        years = cells.dt.year()
        if years.count() < cells.count() or not years.is_between(1, 9999).all():
            raise BadInput(
                f"Column '{table.name_of(cells)}' of '{name}' has dates past the year 9999. "
                "Correct them."
            )
        return cells
    if dtype == pl.Duration:
        return cells.dt.to_string("iso")
    return cells if dtype == pl.Boolean else cells.cast(pl.String)
