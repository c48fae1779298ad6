import io

import polars as pl
import pytest
from PIL import Image

from cropline_cli.examples import trial

ROUTE = "/processes/local-biplot/execution"
TABLE = trial.trial_table(varieties=2).write_csv().encode()


def a_picture():
    content = io.BytesIO()
    Image.new("RGB", (8, 8)).save(content, "png")
    return content.getvalue()


def test_the_forage_table_in_one_call_then_a_prediction(embedded, reference_data):
    path = reference_data / "forage" / "forage_grasses_PhenotypingData.csv"
    reply = embedded.http.post(
        ROUTE,
        files={"dataset": (path.name, path.read_bytes())},
        data={"features": "dT..NDLuv", "target": "Score"},
    )
    job = embedded.client.job(reply.raise_for_status().json()["jobID"])
    predicted = embedded.client.submit("predict", model=job.output("model"), dataset=path).table()
    table = job.table()
    assert (table.height, table["cluster"].n_unique()) == (3174, 4)
    scores = job.table("regression").filter(subset="all")["r2_mean"]
    assert scores.is_between(0.72, 0.77).to_list() == [True, True]
    assert job.read("report").count(b"<img") == 5
    both = table.select("Score").with_columns(predicted["prediction"][table["input_row"] - 1])
    assert both.select(pl.corr("Score", "prediction")).item() > 0.85


@pytest.mark.parametrize(
    ("content", "target", "cause"),
    [
        (TABLE, "yield", "found 'yield_t_ha'"),
        (TABLE, "treatment", "must hold numbers"),
        (b"", "yield_t_ha", "empty"),
        (a_picture(), "yield_t_ha", "picture"),
    ],
    ids=["misspelt column", "text target", "empty file", "picture"],
)
def test_mistakes_are_refused_at_once_with_their_cause(embedded, content, target, cause):
    reply = embedded.http.post(
        ROUTE,
        files={"dataset": ("trial.csv", content)},
        data={"exclude": "block", "target": target},
    )
    assert reply.is_client_error
    assert cause in reply.json()["detail"]
