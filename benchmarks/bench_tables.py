"""Reading and writing tables.

pandas is told the dialect, which Cropline finds out. Beyond parsing, our time goes to the encoding,
the layout, the types and the search for summary rows. That is what keeps leading zeros, finds a
stray cell's row and leaves a site's mean out. An upload is parsed once, and jobs read its Parquet
copy.
"""

import io
from collections.abc import Callable, Iterator
from datetime import date

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.harness import Comparison, best_time
from cropline.files import MemoryFile
from cropline.formats.tables.options import TableOptions
from cropline.formats.tables.reading import read_table
from cropline.formats.tables.writing import write_table

TRAITS = 20


def trial(rows: int) -> pl.DataFrame:
    """Generated plots: ids, a date, and traits with gaps."""
    rng = np.random.default_rng(0)
    traits = rng.gamma(4, 10, (TRAITS, rows)).round(4)
    traits[rng.random(traits.shape) < 0.02] = np.nan
    return pl.DataFrame(
        {
            "plot": np.arange(rows) + 1001,
            "genotype": [f"line {n}" for n in rng.integers(0, 300, rows)],
            "date": np.datetime64(date(2024, 4, 1)) + rng.integers(0, 120, rows),
            **{f"trait_{n}": values for n, values in enumerate(traits)},
        }
    ).fill_nan(None)


def compare(quick: bool) -> Iterator[Comparison]:
    for rows in (200, 20_000) if quick else (200, 20_000, 500_000):
        frame = trial(rows)
        dated = {"parse_dates": ["date"]}
        yield _reading("CSV", frame, frame.write_csv().encode(), pd.read_csv, **dated)
        yield _floor(frame)
        german = frame.write_csv(
            separator=";", decimal_comma=True, date_format="%d.%m.%Y", line_terminator="\r\n"
        )
        dialect = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"}
        yield _reading("German CSV", frame, german.encode(), pd.read_csv, **dialect, **dated)
        yield _writing("csv", frame, lambda peer: peer.to_csv(index=False))
        if rows > 20_000:
            continue
        yield _reading("JSON", frame, frame.write_json().encode(), pd.read_json)
        workbook = io.BytesIO()
        frame.write_excel(workbook)
        yield _reading("XLSX", frame, workbook.getvalue(), pd.read_excel)
        yield _writing("xlsx", frame, lambda peer: peer.to_excel(io.BytesIO(), index=False))


def _reading(
    kind: str, frame: pl.DataFrame, content: bytes, peer: Callable[..., pd.DataFrame], **dialect
) -> Comparison:
    file, options = MemoryFile("trial", content), TableOptions()
    assert read_table(file, options)[0].equals(frame)
    theirs = peer(io.BytesIO(content), **dialect)
    np.testing.assert_allclose(theirs.iloc[:, 3:], frame[:, 3:].to_numpy())
    assert theirs["date"].dt.date.tolist() == frame["date"].to_list()
    return _timed(
        f"Read {kind}",
        frame,
        f"pandas.{peer.__name__}",
        lambda: read_table(file, options),
        lambda: peer(io.BytesIO(content), **dialect),
    )


def _floor(frame: pl.DataFrame) -> Comparison:
    """The parser that we call, told every type and checking nothing."""
    file = MemoryFile("trial", frame.write_csv().encode())
    return _timed(
        "Read CSV",
        frame,
        "polars.read_csv alone",
        lambda: read_table(file, TableOptions()),
        lambda: pl.read_csv(file.content, schema=frame.schema),
    )


def _writing(kind, frame: pl.DataFrame, peer: Callable[[pd.DataFrame], object]) -> Comparison:
    assert read_table(MemoryFile("trial", write_table(frame, kind)), TableOptions())[0].equals(
        frame
    )
    theirs = pd.DataFrame({cells.name: cells.to_numpy() for cells in frame})
    work = f"Write {kind.upper()}"
    return _timed(work, frame, "pandas", lambda: write_table(frame, kind), lambda: peer(theirs))


def _timed(
    work: str,
    frame: pl.DataFrame,
    peer: str,
    ours: Callable[[], object],
    theirs: Callable[[], object],
) -> Comparison:
    repeats = 10 if frame.height < 1000 else 2
    times = [best_time(call, repeats) for call in (ours, theirs)]
    return Comparison(f"{work}, {frame.height:,} x {frame.width}", peer, *times, "s")
