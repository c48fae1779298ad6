import io

import networkx as nx
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sqlalchemy import select

import cropline
from cropline.errors import BadInput
from cropline.store.schema import tasks
from cropline_cli.examples import phenology as example
from cropline_cli.job import JobFailed
from tests.support.deployments import Deployment, kill
from tests.support.generated.weather_files import DAYS, FILES, HIGH, LOW
from tests.support.servers import wait_until


def test_swiss_wheat_from_ratings_to_a_daily_stage(embedded, wheat):
    client = embedded.client
    features = client.submit("phenology-features", **wheat, fill_gaps=True)
    other = client.run("phenology-features", **wheat, fill_gaps=True, base_temperature=5)
    mixed = {"dataset": features.wait().output(), "recipe": other.output("recipe")}
    with pytest.raises(JobFailed, match="different phenology-features jobs"):
        client.run("phenology-model", **mixed, target="bbch", features=["gdd"])
    recipe = embedded.http.post(
        "/datasets", files={"file": ("recipe.zip", features.read("recipe"))}
    )
    trained = client.submit(
        "phenology-model",
        dataset=features.output(),
        recipe=recipe.json()["id"],
        target="bbch",
        features=["gdd"],
    )
    fields = features.table().select("parcel", "site", "season_start").unique()
    season = client.submit(
        "predict",
        model=trained.output("model"),
        weather=wheat["weather"],
        fields=fields,
        as_of="2022-06-01",
    )
    assert trained.summary["rmse"] == pytest.approx(3.7, abs=0.15)
    latest = season.table().filter(pl.col("date") == pl.col("date").max())
    assert latest.height == 7
    assert latest["stage"].is_between(51, 69).all()  # heading to flowering
    assert season.table("stage_dates")["parcel"].n_unique() == 7
    assert b"As of 2022-06-01, the 7 fields are at bbch" in season.read("report")


def test_a_killed_search_goes_on_to_the_same_result(tmp_path):
    example.write_example(tmp_path)
    files = {name: tmp_path / f"{name}.csv" for name in ("observations", "weather", "satellite")}
    table = cropline.run("phenology-features", **files, **example.FEATURE_INPUTS)["table"]
    inputs = example.SEARCH_INPUTS | {"dataset": table, "max_size": 7, "n_trees": 180}
    inputs["outputs"] = ["table", "subsets", "m1_graphml"]
    with Deployment(tmp_path, slots=1, lease_seconds=2) as service:

        def finished_shards():
            with service.database.connect() as connection:
                done = select(tasks.c.id, tasks.c.epoch).filter_by(kind="shard", state="done")
                return set(connection.execute(done))

        with pytest.raises(BadInput, match=r"1,285,245 subsets.*search=surrogate"):
            service.client.submit(
                "feature-groups",
                dataset=table,
                target="bbch",
                exclude=[],
                search="exhaustive",
                max_minutes=30,
            )
        job = service.client.submit("feature-groups", **inputs)
        before = wait_until(finished_shards)
        assert "left" in job.refresh().document["message"]
        kill(service.api)
        assert "Scoring" in job.document["message"]
        service.start_api()
        after = wait_until(lambda: (done := finished_shards()) - before and done)
        assert after > before  # with the same epochs, so none of them ran again
        undisturbed = cropline.run("feature-groups", **inputs)
        assert job.summary == undisturbed["summary"]
        for name in ("table", "subsets"):
            assert_frame_equal(job.table(name), undisturbed[name], check_exact=True)
        assert len(nx.read_graphml(io.BytesIO(job.read("m1_graphml")))) == 10
        # Minutes of work, which must give up the only slot once it is cancelled.
        long = service.client.submit("feature-groups", dataset=table, target="bbch", exclude=[])
        wait_until(lambda: "1,285,245" in long.refresh().document["message"])
        long.delete()
        service.client.run("echo")
        assert long.document["status"] == "dismissed"
        with service.database.connect() as connection:
            waiting = select(tasks).filter(tasks.c.state.in_(["waiting", "queued"]))
            assert not connection.execute(waiting).all()


def test_several_weather_files_by_upload_and_by_id(embedded, tmp_path):
    rated = f"site,date\nNorth,{DAYS[-1]}\nSouth,{DAYS[-1]}\n".encode()
    files = {"North.met": FILES["apsim"], "South.dly": FILES["ghcn dly"]}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "rated.csv").write_bytes(rated)
    parts = [("observations", ("rated.csv", rated))]
    parts += [("weather", (name, text.encode())) for name, text in files.items()]
    sent = embedded.http.post("/processes/phenology-features/execution", files=parts)
    jobs = [
        embedded.client.job(sent.json()["jobID"]).wait(),
        embedded.client.run(
            "phenology-features",
            observations=tmp_path / "rated.csv",
            weather=[tmp_path / name for name in files],
        ),
    ]
    for job in jobs:
        assert job.table()["gdd"].to_list() == pytest.approx([((LOW + HIGH) / 2).clip(0).sum()] * 2)
