import polars as pl
import pytest

from cropline.errors import AmbiguousInput, BadInput
from cropline.methods.joining.keys import Join
from cropline.methods.joining.matching import match_rows
from cropline.methods.joining.result import joined_table
from cropline.methods.joining.side import JoinSide


def sides():
    left = pl.DataFrame(
        {"plot": ["1", "2", "3"], "site": ["A", "A", "B"], "cover": [0.1, 0.2, 0.3]}
    )
    right = pl.DataFrame({"id": [2.0, 1.0, 3.0], "site": "A", "height": [20, 10, 30]})
    return JoinSide("left", left, id_columns=["site"]), JoinSide("right", right)


def test_frames_are_joined_by_ids_of_any_type_once_their_sites_are_settled():
    keys = [("plot", "id")]
    with pytest.raises(
        AmbiguousInput, match=r"disagree in 'site'\. In the first table that is row 3"
    ):
        match_rows(*sides(), Join(keys))
    table, renamed = joined_table(match_rows(*sides(), Join(keys, other_ids="match")))
    assert (table["height"].to_list(), renamed) == ([10, 20, None], {})
    table, renamed = joined_table(match_rows(*sides(), Join(keys, other_ids="ignore")))
    assert (table["height"].to_list(), renamed) == ([10, 20, 30], {"site": "site_right"})


@pytest.mark.parametrize("sheet_first", [False, True])
def test_photographs_in_a_folder_match_a_sheet_of_their_file_names(sheet_first):
    traits = pl.DataFrame({"image": ["House/a.jpg", "House/b.JPG", "c.jpg"], "area": [1, 2, 3]})
    sheet = pl.DataFrame({"image": ["c.jpg", "b.JPG", "a.jpg"], "weight": [30, 20, 10]})
    left, right = (sheet, traits) if sheet_first else (traits, sheet)
    match = match_rows(JoinSide("left", left), JoinSide("right", right), Join([("image", "image")]))
    table, _ = joined_table(match)
    assert table["image"].equals(left["image"])
    assert (table["weight"] == 10 * table["area"]).all(ignore_nulls=False)
    assert "'House/a.jpg', were matched by their file names" in match.notes[0]


def test_a_file_name_that_two_folders_have_matches_neither():
    traits = JoinSide("left", pl.DataFrame({"image": ["May/a.jpg", "June/a.jpg", "June/b.jpg"]}))
    sheet = JoinSide("right", pl.DataFrame({"image": ["a.jpg", "b.jpg"]}))
    with pytest.raises(BadInput, match="No row matches"):
        match_rows(traits, sheet, Join([("image", "image")]))
