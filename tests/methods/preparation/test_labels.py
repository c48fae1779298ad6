"""Labels that are spelt in several ways."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cropline.errors import AmbiguousInput, Cell
from cropline.methods.preparation.adjustments import adjustment_table
from cropline.methods.preparation.answers import Answers
from cropline.methods.preparation.labels import match_labels
from cropline.methods.preparation.table import PreparedTable

NAME = "^a$"  # which polars would take for a pattern


def table_of(cells, **answers):
    return PreparedTable("dataset", pl.DataFrame([pl.Series(NAME, cells)]), Answers(**answers))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["Dry.", "Dry", " Dry", "Ｄｒｙ", " ", "wet"], ["Dry", "Dry", "Dry", "Dry", None, "wet"]),
        (["low  N", "low N", "low N"], ["low N"] * 3),
        ([1.0, 1.5, None], ["1", "1.5", None]),
        (["1.1", "1.10", "007", "7"], ["1.1", "1.10", "007", "7"]),
    ],
)
def test_one_sensible_reading_is_taken(typed, meant):
    assert table_of(typed).labels(NAME).texts().to_list() == meant


@pytest.mark.parametrize(
    "typed", [["Sub1", "sub1", "Sub1"], ["AA", "Aa", "AA"], ["Control", "control.", "Control"]]
)
def test_case_is_a_question_that_each_choice_settles(typed):
    with pytest.raises(AmbiguousInput) as asked:
        table_of([None, "other", *typed]).labels(NAME)
    question = asked.value.question
    assert question.cells == [Cell(NAME, 3, typed[0]), Cell(NAME, 4, typed[1])]
    found = [table_of(typed, **each.inputs).labels(NAME).texts() for each in question.choices]
    assert [texts.to_list() for texts in found] == [[typed[0]] * 3, typed]


def test_an_answer_about_one_column_settles_no_other():
    frame = pl.DataFrame({"treatment": ["Dry", "dry"], "line": ["Sub1", "sub1"]})
    table = PreparedTable("dataset", frame, Answers({"Treatment": "ignore"}))
    assert len(table.labels("treatment").names) == 1
    with pytest.raises(AmbiguousInput) as asked:
        table.labels("line")
    both = {"label_case": {"Treatment": "ignore", "line": "keep"}}
    assert asked.value.question.choices[1].inputs == both


def test_every_respelt_cell_is_listed():
    table = table_of(["dry", "Dry", "wet", "dry", "DRY."], label_case="ignore")
    table.labels(NAME)
    changes = adjustment_table(table.notes).select("input_row", "was", "now")
    assert changes.rows() == [(2, "Dry", "dry"), (5, "DRY.", "dry")]


@given(st.permutations(["a", "A", "A", "b.", "b", "C", None]))
def test_the_order_of_rows_changes_no_name(typed):
    assert table_of(typed, label_case="ignore").labels(NAME).names == ["A", "C", "b"]


def test_nested_ids_are_different_units():
    frame = pl.DataFrame({"plot": [1, 1, 11, 11, None], "plant": [11, 1, 1, 1, 1]})
    units = PreparedTable("dataset", frame).units(["plot", "plant"])
    assert units.texts().to_list() == ["1 / 11", "1 / 1", "11 / 1", "11 / 1", None]


def test_a_label_is_matched_only_where_one_can_be_meant():
    found = match_labels(
        pl.Series(["north", "AB", "Ab", "50", "west"]), ["North", "ab", "AB", "50%"]
    )
    assert found.to_list() == ["North", "AB", None, "50%", None]
