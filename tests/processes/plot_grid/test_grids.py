"""Laying out and numbering a grid of plots, with no image."""

import io
import json

import numpy as np
import openpyxl
import polars as pl
import pyogrio
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Geod

import cropline
from cropline.errors import AmbiguousInput, BadInput
from cropline.files import MemoryFile
from tests.support.generated.field_grids import shapes_of
from tests.support.generated.rasters import (
    LEAF,
    LEFT,
    SOIL,
    TOP,
    UTM,
    box,
    in_crs,
    noise,
    traits,
    write_raster,
)

CORNERS = [[LEFT, TOP], [LEFT + 20, TOP], [LEFT + 20, TOP - 12], [LEFT, TOP - 12]]


def moved(east, south):
    return np.add(CORNERS, (east, -south)).tolist()


def as_laid_out(found):
    """The ids as they lie in the field."""
    table = found["table"]
    ids = np.full((table["row"].max(), table["column"].max()), "", object)
    ids[table["row"] - 1, table["column"] - 1] = table["plot"]
    return "/".join(" ".join(row) for row in ids)


def grid(**inputs):
    defaults = {
        "corners": CORNERS,
        "crs": UTM,
        "rows": 2,
        "columns": 4,
        "outputs": ["table", "plots"],
    }
    return cropline.run("plot-grid", **defaults | inputs)


def test_a_grid_is_numbered_by_rows_or_in_a_serpentine():
    assert grid()["table"].row(4) == ("5", 2, 1, LEFT + 2.5, TOP - 9, 30)
    assert grid(numbering="serpentine", first_plot=101)["table"].row(4)[:3] == ("105", 2, 4)


def test_the_findings_describe_the_grid_and_the_next_step():
    assert grid(first_plot=101)["summary"]["findings"] == [
        "8 plots in 2 rows of 4, from 101 to 108. A plot covers 30.00 m² on average.",
        "Next, use these boundaries in 'plot-traits', whose first figure shows them on the image.",
    ]


@settings(max_examples=12)
@given(st.integers(1, 7), st.integers(1, 7), st.floats(0, 3))
def test_a_grids_cells_share_out_every_pixel_of_the_field(tmp_path_factory, down, across, skew):
    image = write_raster(
        tmp_path_factory.mktemp("grid") / "a.tif",
        noise(0, 3, 150, 220),
        pixel=0.1,
        left=LEFT - 0.05,
        top=TOP + 0.05,
    )
    corners = [*CORNERS[:2], [LEFT + 20 - skew, TOP - 12], CORNERS[3]]
    cells, field = (
        traits(
            image, grid(corners=corners, rows=r, columns=c)["plots"], indices=[], vegetation="none"
        )["table"]
        for r, c in ((down, across), (1, 1))
    )
    assert cells["n_valid"].sum() == field["n_valid"][0]
    assert not cells["flags"].count()


def test_plot_sizes_are_metres_in_a_grid_of_degrees():
    corners = shapely.get_coordinates(in_crs({"": shapely.MultiPoint(CORNERS)}, 4326)[""]).tolist()
    found = grid(corners=corners, crs="EPSG:4326", plot_width=4, plot_length=5, outputs=None)
    ring = np.array(json.loads(found["plots"])["features"][5]["geometry"]["coordinates"][0])
    assert sorted(Geod(ellps="WGS84").line_lengths(*ring.T)) == pytest.approx(
        [4, 4, 5, 5], rel=1e-5
    )
    assert found["table"]["area_m2"].to_list() == pytest.approx([20] * 8, rel=1e-5)
    assert b">8<" in found["layout"].svg
    assert pl.Series(pyogrio.raw.read(found["plots"])[3][0]).equals(found["table"]["plot"])


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"corners": [CORNERS[n] for n in (0, 1, 3, 2)]}, "corners cross"),
        ({"corners": [CORNERS[0]] * 4}, "corners cross"),
        ({"crs": "EPSG:4326"}, "impossible as longitude"),
        ({"crs": "EPSG:0"}, "not a known coordinate system"),
        ({"plot_width": 6}, "only 5 m"),
        ({"crs": "pixels", "plot_length": 7}, "only 6 pixels"),
        ({"crs": "pixels", "plot_width": 0.9}, "looks like metres"),
        ({"corners": [[-95, 44], [-94.99, 44], [-94.99, 43.99], [-95, 43.99]]}, "EPSG:4326"),
        ({"track_every_rows": 1}, "'track_width' goes with"),
        ({"track_every_rows": 1, "track_width": 12}, "no room"),
        ({"rows": None}, "Give 'rows' and 'columns'"),
        ({"corners": None, "blocks": [{"corners": CORNERS}] * 2}, "lies on an earlier"),
        (
            {"corners": None, "blocks": [{"corners": CORNERS}, {"corners": moved(30, 0)[::-1]}]},
            "do not run as the first",
        ),
        ({"rows": 100_000, "columns": 100_000}, "above the limit"),
    ],
)
def test_grids_that_are_refused(inputs, cause):
    with pytest.raises(BadInput, match=cause):
        grid(**inputs)


def test_the_corner_plots_touch_the_corners(tmp_path):
    """Four plots of 1.2 m by six of 4 m, with alleys of 0.3 and 1.5 m."""
    column, row = np.meshgrid(np.arange(57), np.arange(315))
    sown = (column % 15 < 12) & (row % 55 < 40)
    field = np.moveaxis(np.where(sown[..., None], LEAF, SOIL).astype(np.uint8), -1, 0)
    image = write_raster(tmp_path / "field.tif", field, pixel=0.1)
    corners = shapely.get_coordinates(box(0, 0, 5.7, 31.5))[[2, 1, 0, 3]].tolist()
    plots = grid(corners=corners, rows=6, columns=4, plot_width=1.2, plot_length=4)["plots"]
    table = traits(image, plots)["table"]
    assert table["cover"].to_list() == [1] * 24
    assert table["n_valid"].to_list() == [12 * 40] * 24


@pytest.mark.parametrize(
    ("numbering", "start_corner", "ids"),
    [
        ("rows", 2, "4 3 2 1/8 7 6 5"),
        ("serpentine", 4, "8 7 6 5/1 2 3 4"),
        ("columns", 1, "1 3 5 7/2 4 6 8"),
        ("serpentine-columns", 3, "7 6 3 2/8 5 4 1"),
    ],
)
def test_numbering_starts_at_any_corner(numbering, start_corner, ids):
    found = grid(numbering=numbering, start_corner=start_corner)
    assert as_laid_out(found) == ids
    assert found["table"].sort("row", "column")["x"][:4].is_sorted()


def test_borders_take_their_room_and_are_left_out():
    table = grid(rows=1, columns=3, border_rows=1, border_columns=1)["table"]
    assert table.select("plot", "row", "column").rows() == [("1", 1, 1), ("2", 1, 2), ("3", 1, 3)]
    assert (table["x"] - LEFT).to_list() == [6, 10, 14]
    assert (TOP - table["y"]).to_list() == [6] * 3


def test_a_wheel_track_widens_every_nth_alley():
    found = grid(rows=1, columns=5, plot_width=2, track_every_columns=2, track_width=3)
    lefts = shapely.bounds(shapes_of(found["plots"]))[:, 0] - LEFT
    assert lefts == pytest.approx([0, 3, 9, 12, 18])


def test_positions_run_over_the_whole_field():
    blocks = [{"corners": CORNERS}, {"corners": moved(26, 0)}, {"corners": moved(0, 19)}]
    found = grid(corners=None, blocks=blocks, columns=2)
    assert as_laid_out(found) == "1 2 5 6/3 4 7 8/9 10  /11 12  "
    assert found["table"]["block"].to_list() == [1] * 4 + [2] * 4 + [3] * 4


@settings(max_examples=25)
@given(
    st.integers(1, 6), st.integers(1, 6), st.floats(0, 360), st.floats(0.2, 1), st.floats(0.2, 1)
)
def test_sized_plots_are_apart_and_reach_each_corner(rows, columns, turn, width, length):
    field = shapely.affinity.rotate(shapely.Polygon(CORNERS), turn)
    size = {"plot_width": 20 / columns * width, "plot_length": 12 / rows * length}
    corners = shapely.get_coordinates(field)[:4].tolist()
    plots = shapes_of(grid(corners=corners, rows=rows, columns=columns, **size)["plots"])
    whole = shapely.union_all(plots)
    assert whole.area == pytest.approx(240 * width * length, rel=1e-4)
    assert whole.difference(field).area < 1e-4
    if rows > 1 and columns > 1:
        assert shapely.distance(shapely.points(corners), whole).max() < 1e-4


def workbook(lines):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for line in lines:
        book.active.append(line)
    book.save(content)
    return MemoryFile("map.xlsx", content.getvalue())


@pytest.mark.parametrize(
    "sheet",
    [
        b"101,102,103,104\n204,203,202,201\n",
        b"101;102;103;104\r\n\r\n204;203;202;201\r\n",
        b"Trial 2025,,,\n,,,\n101,102,103,104\n204,203,202,201\n",
        b",1,2,3,4\n1,101,102,103,104\n2,204,203,202,201\n",
        b"Range,A,B,C,D\nRange 2,101,102,103,104\nRange 1,204,203,202,201\n",
        b"Rep 1,101,102,103,104\nRep 2,204,203,202,201\n",
        b"Rep 1,,,\n101,102,103,104\nRep 2,,,\n204,203,202,201\n",
        b"101,102,103,104,I\n204,203,202,201,II\n",
        b"1,101,102,103,104\n2,204,203,202,201\n",
        b"1,2,3,4\n101,102,103,104\n204,203,202,201\n",
        b"2,101,102,103,104\n1,204,203,202,201\n,1,2,3,4\n",
        "101,102,103,104,,N ↑\n204,203,202,201,,\nSown 12 Oct,,,,,\n".encode(),
        b"Trial:,WW25,Site:,North\n101,102,103,104\n204,203,202,201\n",
        workbook(
            [
                *(["Wheat 2025"], [], [None, "Col 1", "Col 2", "Col 3", "Col 4"]),
                *(["Range 2", 101, 102, 103, 104], ["Range 1", 204, 203, 202, 201]),
            ]
        ),
        workbook([["North field"], [], [None, 101, 102, 103, 104], [None, 204, 203, 202, 201]]),
    ],
)
@pytest.mark.parametrize("counts", [{}, {"rows": None, "columns": None}])
def test_a_field_map_as_people_lay_it_out_gives_the_ids(sheet, counts):
    found = grid(field_map=sheet, **counts)
    assert as_laid_out(found) == "101 102 103 104/204 203 202 201"
    assert not found["summary"]["warnings"]


def test_a_short_first_row_of_a_field_map_is_no_title():
    table = grid(field_map=b"101,,,\n201,202,203,204\n", rows=None, columns=None)["table"]
    assert table.select("plot", "row").rows()[:2] == [("101", 1), ("201", 2)]


@pytest.mark.parametrize(
    "sheet",
    [
        b"CHK1,102,103,104\nCHK2,203,202,201\n",
        b"G,101,102,103,G\nG,201,202,203,G\n",
        b"101,102,103\nAda,Bea,Cy\n201,202,203\nDi,Ed,Flo\n",
    ],
)
def test_a_line_of_a_field_map_that_may_be_plots_is_a_question(sheet):
    with pytest.raises(AmbiguousInput) as asked:
        grid(field_map=sheet, rows=None, columns=None)
    answers = [grid(field_map=sheet, **choice.inputs) for choice in asked.value.question.choices]
    assert all(map(str.isdigit, answers[-1]["table"]["plot"])) and len(answers) > 1


def test_a_field_maps_border_cells_keep_their_room():
    sheet = b"border,A1,A2,border\nborder,B1,B2,border\n"
    with pytest.raises(AmbiguousInput) as asked:
        grid(field_map=sheet, rows=None, columns=None)
    with_border, without = (choice.inputs for choice in asked.value.question.choices)
    assert (grid(field_map=sheet, **without)["table"]["x"] - LEFT).to_list() == [5, 15] * 2
    for counts in (with_border, {"columns": None, "border_columns": 1}):
        table = grid(field_map=sheet, **counts)["table"]
        assert table["plot"].to_list() == ["A1", "A2", "B1", "B2"]
        assert (table["x"] - LEFT).to_list() == [7.5, 12.5] * 2


def test_an_empty_cell_of_a_field_map_is_no_plot():
    assert as_laid_out(grid(field_map=b"007,,A3,1.10\nB1,B2,-,1.1\n")) == "007  A3 1.10/B1 B2  1.1"


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        (b"a,b\nc,d\ne,f\ng,h\n", "It is turned"),
        (b"a,b,c\nd,e,f\n", "2 rows of 3 plots"),
        (b"a,b,c,d\ne,f,a,h\n", "'a' more than once"),
    ],
)
def test_a_field_map_that_does_not_fit_is_refused(sheet, cause):
    with pytest.raises(BadInput, match=cause):
        grid(field_map=sheet)
