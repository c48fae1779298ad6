import polars as pl
from polars.testing import assert_frame_equal

from cropline_cli.examples import drone
from tests.support.generated.trials import analyse


def test_from_flights_to_varieties_in_many_tasks(service, tmp_path):
    drone.write_example(tmp_path)
    images, book = tmp_path / "flights", tmp_path / "field_book.csv"
    traits = service.client.submit(
        "plot-traits",
        images=images,
        plots=tmp_path / "plots.geojson",
        indices=["GCC"],
        **drone.INPUTS,
    )
    job = service.client.run(
        "trial-analysis", dataset=traits.output(), field_book=book, target="yield_t_ha"
    )
    here = analyse(traits.table(), field_book=book, target="yield_t_ha")["table"]
    assert_frame_equal(job.table(), here, rel_tol=1e-4, abs_tol=1e-6)
    assert not any(name.endswith(("_n", "_valid", "_m2")) for name in here["trait"].unique())
    # The varieties with high numbers were made to ripen late, and so to yield most.
    best = job.table().filter(pl.col("rank") <= 3, trait="yield_t_ha")["genotype"]
    assert best.min() > "V15"
