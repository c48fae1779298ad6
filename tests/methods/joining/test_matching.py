import polars as pl
import pytest

from cropline.errors import AmbiguousInput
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
