"""Plot traits as BrAPI and as GeoJSON."""

import json
from datetime import date, datetime

import polars as pl
import pyproj
import pytest
from polars.testing import assert_frame_equal

from cropline.errors import BadInput
from cropline.files import MemoryFile
from cropline.formats.exchange import write_brapi
from cropline.formats.tables.options import TableOptions
from cropline.formats.tables.reading import read_table
from tests.support.calls import ended, problem, submit, upload
from tests.support.generated.rasters import (
    LEAF,
    LEFT,
    SOIL,
    TOP,
    UTM,
    box,
    colours,
    geojson,
    write_raster,
)

# The `enum` of `headerRow` in the specification's ObservationTable.yaml.
BRAPI_HEADERS = """observationTimeStamp observationUnitDbId observationUnitName studyDbId studyName
germplasmDbId germplasmName positionCoordinateX positionCoordinateY year field plot sub-plot plant
pot block entry rep""".split()  # noqa: SIM905


def checked(content):
    """The document's rows by name, if it has the shape that the specification asks for."""
    document = json.loads(content)
    result = document["result"]
    assert document["metadata"]["pagination"]["totalCount"] == len(result["data"])
    assert {*BRAPI_HEADERS[:2]} <= {*result["headerRow"]} <= {*BRAPI_HEADERS}
    variables = [variable["observationVariableDbId"] for variable in result["observationVariables"]]
    assert variables and all(isinstance(cell, str) for row in result["data"] for cell in row)
    return [dict(zip(result["headerRow"] + variables, row, strict=True)) for row in result["data"]]


def read_back(content):
    return read_table(MemoryFile("table.json", content), TableOptions())[0]


def test_brapi_loses_nothing():
    same = {
        "plot": ["007", "<script>alert(1)</script>", "=1+1"],
        "block": [1, 2, None],
        "NDVI": [0.1 + 0.2, 1e-9, 1.234],
        "^a$": [None, -1.5, 2.0],
        "*": [True, False, None],
        "收量": ["a", None, "b"],
    }
    table = pl.DataFrame(same | {"Variety": ["A", "B", "C"], "date": [date(2025, 7, 1)] * 3})
    content = write_brapi(table)
    row = checked(content)[0]
    assert [row[name] for name in BRAPI_HEADERS[:3]] == ["2025-07-01T12:00:00Z", "007", "007"]
    assert json.loads(content)["result"]["headerRow"][3:] == ["germplasmName", "plot", "block"]
    back = read_back(content)
    assert_frame_equal(
        pl.DataFrame([back.get_column(n) for n in same]), pl.DataFrame(same), check_exact=True
    )
    assert back["germplasmName"].to_list() == ["A", "B", "C"]
    assert back["observationTimeStamp"][0] == datetime(2025, 7, 1, 12)
    assert json.loads(write_brapi(back)) == json.loads(content)


def test_brapi_invents_no_time_and_keeps_given_ids():
    table = pl.DataFrame({"plot": [1], "observationUnitDbId": ["f3"], "date": ["early"], "y": [2]})
    [row] = checked(write_brapi(table))
    assert [row[name] for name in (*BRAPI_HEADERS[:3], "date")] == ["", "f3", "1", "early"]
    assert checked(write_brapi(table.clear())) == []
    with pytest.raises(BadInput, match="needs a trait"):
        write_brapi(pl.DataFrame({"plot": [1], "block": [2]}))


def test_plot_traits_in_both_forms(client, http, tmp_path):
    flights = [
        write_raster(tmp_path / "2025-06-01.tif", colours(SOIL, LEAF)),
        write_raster(tmp_path / "2025-06-11.tif", colours(LEAF, LEAF)),
    ]
    plots = tmp_path / "plots.geojson"
    plots.write_bytes(geojson({"007": box(0, 0, 10, 10), "=1+1": box(10, 0, 20, 10)}))
    body = {
        "images": client.upload_images(*flights)["id"],
        "plots": upload(http, plots.read_bytes()),
    }
    outputs = {"outputs": ["table", "season", "flights", "geojson"]}
    job = submit(
        http, "plot-traits", envelope=outputs, date_from_name=True, indices=["GCC"], **body
    )
    assert ended(http, job)["status"] == "successful"

    def get(output, **query):
        return http.get(f"/jobs/{job}/results/{output}", params=query)

    rows = get("table", f="json").json()["rows"]
    brapi = get("table", f="brapi")
    assert "table.brapi.json" in brapi.headers["content-disposition"]
    assert [row["observationTimeStamp"][:10] for row in checked(brapi.content)] == [
        row["date"] for row in rows
    ]
    again = http.get(f"/datasets/{upload(http, brapi.content, 'back.json')}/content?f=json").json()
    for name in ("plot", "GCC_all_mean", "n_valid"):
        assert [row[name] for row in again["rows"]] == [row[name] for row in rows]

    assert get("table", f="geojson").json() == get("geojson").json()
    season = get("season", f="geojson", offset=1)
    assert season.headers["content-type"] == "application/geo+json"
    [feature] = season.json()["features"]
    assert feature["properties"] == get("season", f="json").json()["rows"][1]
    corner = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True).transform(LEFT + 20, TOP)
    assert pytest.approx(list(corner), abs=1e-9) in feature["geometry"]["coordinates"][0]
    problem(get("flights", f="brapi"), 422, "column 'plot'")


def test_a_grid_comes_in_longitude_and_latitude(http):
    corners = [[LEFT, TOP], [LEFT + 4, TOP], [LEFT + 4, TOP - 2], [LEFT, TOP - 2]]
    only = {"outputs": ["table", "plots"]}
    job = submit(http, "plot-grid", envelope=only, corners=corners, crs=UTM, rows=1, columns=2)
    ended(http, job)
    features = http.get(f"/jobs/{job}/results/table?f=geojson").json()["features"]
    assert [f["geometry"]["coordinates"][0][0][0] for f in features] == pytest.approx(
        [-93] * 2, 1e-5
    )


def test_geojson_needs_boundaries(http):
    job = ended(http, submit(http, dataset=upload(http)))["jobID"]
    assert len(checked(http.get(f"/jobs/{job}/results/copy?f=brapi").content)) == 3
    problem(http.get(f"/jobs/{job}/results/copy?f=geojson"), 422, "or brapi", "boundaries")
    problem(http.get(f"/jobs/{job}/results/figure?f=brapi"), 422, "png or svg")


def test_a_slice_says_where_it_lies_in_the_table(client):
    table = pl.DataFrame({"plot": range(25), "height": 1.5})
    job = client.run("join-tables", left=table, right=table.select("plot"), on="plot")
    pages = {
        "": (0, 25, 1),
        "&limit=10": (0, 10, 3),
        "&limit=10&offset=20": (2, 5, 3),
        "&offset=5": (1, 20, 2),
    }
    for query, (current, size, count) in pages.items():
        reply = client._transport.json("GET", f"/jobs/{job.id}/results/table?f=brapi{query}")
        assert reply["metadata"]["pagination"] == {
            "currentPage": current,
            "pageSize": size,
            "totalCount": 25,
            "totalPages": count,
        }
