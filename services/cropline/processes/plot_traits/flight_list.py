"""A job's flights, from its files' names and `image_table`. Opens no image."""

from collections.abc import Sequence

import polars as pl

from cropline.errors import BadInput
from cropline.files import File
from cropline.formats.project_flights import uses_by_name
from cropline.formats.raster_files import RasterFile
from cropline.methods.plots.band_roles import parse_roles
from cropline.methods.plots.flight_grouping import ListedFile, group_into_flights
from cropline.methods.plots.flights import Flight, FlightImage, Weather
from cropline.methods.plots.units import StatedUnits
from cropline.methods.preparation.adjustments import Note
from cropline.phrases import counted, quoted
from cropline.processes.common.answers import answers_of
from cropline.processes.common.imaging.pairing import output_stems
from cropline.processes.plot_traits.file_rows import WEATHER, FileRow, date_in, read_rows
from cropline.processes.plot_traits.inputs import PlotTraitsInputs


def list_flights(inputs: PlotTraitsInputs) -> tuple[list[Flight], pl.DataFrame, list[Note]]:
    """The flights, a row of `image_table`'s other columns for each, and warnings."""
    files = inputs.images.files
    names = [file.name for file in files]
    table_rows, other_columns, warnings = read_rows(files, inputs.image_table, answers_of(inputs))
    rows: Sequence[FileRow | None] = table_rows
    if not inputs.image_table:
        rows, warnings = _rows_by_name(names, inputs)
    stems = output_stems(names)
    listed = [_listed(inputs, files[n], n, stems[n], row) for n, row in enumerate(rows) if row]
    by_date = any(row.sensor or row.role != "measure" for row in table_rows)
    grouped = group_into_flights(listed, by_date=by_date)
    flights = [flight for flight, _ in grouped]
    for flight in flights:
        if flight.surface and not (flight.terrain or inputs.plots):
            raise BadInput(
                f"With no 'plots', the surface model of the flight '{flight.name}' needs a terrain "
                "model or a bare-soil flight: give one the role 'terrain' in 'image_table'."
            )
    about_flights = [
        column.gather([_first_filled(column, members) for _, members in grouped])
        for column in other_columns
    ]
    return flights, pl.DataFrame(about_flights), warnings


def _rows_by_name(
    names: Sequence[str], inputs: PlotTraitsInputs
) -> tuple[list[FileRow | None], list[Note]]:
    """In place of `image_table`: a row for each file, or None for one that is left out."""
    single_band = inputs.bands is not None and len(parse_roles(inputs.bands)) == 1
    uses = uses_by_name(names, inputs.unit, single_band=single_band)
    rows = [None if use is None else FileRow(**use._asdict()) for use in uses]
    if left_out := [name for name, row in zip(names, rows, strict=True) if row is None]:
        files = counted(len(left_out), "working file or copy", "working files and copies")
        return rows, [f"Left out {files} of the mosaic software: {quoted(left_out)}."]
    return rows, []


def _listed(
    inputs: PlotTraitsInputs, file: File, number: int, stem: str, row: FileRow
) -> ListedFile:
    date = row.date
    if inputs.date_from_name and not date and row.role in ("measure", "surface"):
        date = date_in(file.name) or date_in(row.flight or "")
        if not date and not row.flight and row.role == "measure":
            raise BadInput(
                f"There is no date in the name '{file.name}'. Write one as 20180815 or "
                "2018-08-15, or give it in the column 'date' of 'image_table'."
            )
    return ListedFile(
        number,
        stem,
        _image(inputs, file, row),
        role=row.role,
        flight=row.flight,
        date=date,
        sensor=row.sensor,
        weather=Weather(**{key: getattr(row, key) for key in WEATHER}),
        shift_x_m=row.shift_x_m,
        shift_y_m=row.shift_y_m,
    )


def _image(inputs: PlotTraitsInputs, file: File, row: FileRow) -> FlightImage:
    """The file with its row's bands and units, and the job's wherever the row has none."""
    if row.role != "measure":
        return FlightImage(RasterFile(file), None, StatedUnits(row.scale, row.offset, row.unit))
    bands, unit = row.bands or inputs.bands, row.unit or inputs.unit
    # Beside a row's own thermal unit or band, a scale for the whole job is meant for reflectance.
    is_thermal = parse_roles(row.bands) == {0: "thermal"} if row.bands else row.unit and not bands
    if is_thermal and unit:
        stated = StatedUnits(row.scale, row.offset, unit)
    else:
        offset = inputs.offset if row.offset is None else row.offset
        stated = StatedUnits(row.scale or inputs.scale, offset, unit)
    source = "the column 'bands' of 'image_table'" if row.bands else None
    return FlightImage(RasterFile(file), bands, stated, source)


def _first_filled(column: pl.Series, members: Sequence[ListedFile]) -> int:
    """The number of a flight's first file that has a value in the column."""
    numbers = [file.number for file in members if file.role != "terrain"]
    return next((n for n in numbers if column[n] is not None), numbers[0])
