"""Real, clean tables raise no question and lose nothing."""

import polars as pl

import cropline
from cropline.files import LocalFile
from cropline.formats.tables.options import TableOptions
from cropline.formats.tables.reading import read_table
from cropline.methods.preparation.table import PreparedTable

# Expected results are no inputs: one lists the features V_val and v_val, and others pool trials.
RESULTS = {"forage_reference_relevance.csv", "golden"}


def test_no_cell_row_or_label_of_the_reference_data_is_in_doubt(reference_data):
    paths = [path for path in reference_data.rglob("*.csv") if RESULTS.isdisjoint(path.parts)]
    assert len(paths) > 20
    for path in paths:
        frame, schema = read_table(LocalFile(path), TableOptions())
        assert not schema.summary_rows, path
        table = PreparedTable("dataset", frame)
        table.numbers(frame.select(pl.selectors.numeric()).columns)
        for column in frame.select(pl.selectors.string()).columns:
            table.labels(column)
        assert table.notes == [], path


def test_a_real_trial_is_analysed_without_a_question(reference_data):
    trial = reference_data / "trials" / "maize_drought.csv"
    made = cropline.run(
        "trait-structure", dataset=trial, features="yield,height", outputs=["table"]
    )
    assert (made["summary"]["control"], made["summary"]["replicate"]) == ("watered", "plot")
