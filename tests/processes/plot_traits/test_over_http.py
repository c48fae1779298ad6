"""Flights, a join and a biplot, sent as three calls with no waiting between them."""

import polars as pl
import pytest

import cropline
from cropline_cli.examples import drone
from tests.support.generated.field_grids import Sown, roughly
from tests.support.generated.rasters import box, geojson, noise, write_raster


def test_the_lamberton_flights_feed_a_biplot(production, reference_data):
    folder = reference_data / "drone/lamberton"
    inputs = {"images": sorted(folder.glob("*.tif")), "plots": folder / "plots.geojson"}
    inputs |= {"plot_id": "MN_Plot__", "date_from_name": True}
    flights = production.client.submit("plot-traits", **inputs)
    joined = production.client.submit(
        "join-tables",
        left=flights.output("table"),
        right=folder / "field_table.csv",
        left_on="plot",
        right_on="MNPlot",
    )
    biplot = production.client.submit(
        "local-biplot",
        dataset=joined.output("table"),
        features=["*_all_median"],
        target="Mat_Date_Ground",
        time="date",
        fold_group="plot",
        keep=["plot", "flight"],
    )
    samples = biplot.table()
    assert samples.height == samples.n_unique(["plot", "flight"]) == 160
    here = cropline.run("plot-traits", outputs=["table"], **inputs)["table"]
    assert flights.table().equals(here)
    assert flights.read("report").count(b"<img") == 5


def test_a_grid_from_another_job_measures_generated_flights(embedded, tmp_path):
    drone.write_example(tmp_path)
    left, top = drone.LEFT + 1.2, drone.TOP - 1.2
    right, bottom = left + 4.4 * drone.COLUMNS - 0.8, top - 1.6 * drone.ROWS + 0.32
    grid = embedded.client.submit(
        "plot-grid",
        corners=[[left, top], [right, top], [right, bottom], [left, bottom]],
        crs=drone.CRS,
        rows=drone.ROWS,
        columns=drone.COLUMNS,
        first_plot=101,
        plot_width=3.6,
        plot_length=1.28,
    )
    inputs = {"images": tmp_path / "flights", "indices": ["GCC"], **drone.INPUTS}
    ground = {"field_table": tmp_path / "harvest.csv", "field_trait": "maturity_day"}
    job = embedded.client.submit("plot-traits", plots=grid.output("plots"), **inputs, **ground)
    drawn = cropline.run(
        "plot-traits", plots=tmp_path / "plots.geojson", outputs=["table"], **inputs
    )
    assert job.table()["cover"].equals(drawn["table"]["cover"])
    late = job.table("correlations").filter(trait="cover", flight="generated_2025-08-28")
    assert late.select(pl.col("n"), pl.col("r") > 0.85).row(0) == (72, True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"plot_id": "plott"}, "found 'plot'"), ({"indices": "NVDI"}, "'NDVI'")],
)
def test_a_wrong_name_is_refused_at_submission(embedded, tmp_path, change, cause):
    drone.write_example(tmp_path)
    files = {"images": next((tmp_path / "flights").iterdir()), "plots": tmp_path / "plots.geojson"}
    parts = {name: (path.name, path.read_bytes()) for name, path in files.items()}
    reply = embedded.http.post("/processes/plot-traits/execution", files=parts, data=change)
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]


def test_several_boundary_files_go_through_every_door(embedded, tmp_path):
    image = write_raster(tmp_path / "field.tif", noise(0, 3, 20, 20))
    files = [tmp_path / "north.geojson", tmp_path / "south.geojson"]
    files[0].write_bytes(geojson({"N1": box(1, 1, 5, 5)}))
    files[1].write_bytes(geojson({"S1": box(1, 10, 4, 13)}))
    expected = [("N1", 16), ("S1", 9)]
    job = embedded.client.submit("plot-traits", images=image, plots=files)
    assert job.table().select("plot", "n_valid").rows() == expected

    parts = [("plots", (file.name, file.read_bytes())) for file in files]
    parts.append(("images", (image.name, image.read_bytes())))
    reply = embedded.http.post("/processes/plot-traits/execution", files=parts)
    job = embedded.client.job(reply.headers["location"].rpartition("/")[2])
    assert job.table().select("plot", "n_valid").rows() == expected

    flags = ["--images", image, "--plots", *files, "--out", tmp_path / "out"]
    done = embedded.command("run", "plot-traits", "--url", embedded.url, *flags)
    assert done.returncode == 0, done.stderr
    assert pl.read_csv(tmp_path / "out/table.csv").select("plot", "n_valid").rows() == expected


def test_a_grid_is_fitted_and_named_from_uploads(production, tmp_path):
    (corners, centres), _ = Sown(rows=3, columns=4).draw(tmp_path / "field.tif")
    (tmp_path / "map.csv").write_text("1,2,3,4\n8,7,6,5\n9,10,11,12\n")
    files = {"images": tmp_path / "field.tif", "field_map": tmp_path / "map.csv"}
    table = production.client.submit(
        "plot-grid", corners=roughly(corners, (3, 4), 0), **files
    ).table()
    assert table["plot"][:6].to_list() == ["1", "2", "3", "4", "8", "7"]
    assert table.select("x", "y").to_numpy() == pytest.approx(centres.reshape(-1, 2), abs=0.12)
