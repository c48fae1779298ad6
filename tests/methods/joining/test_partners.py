from datetime import date, timedelta

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from cropline.methods.joining.partners import partner_rows

KEYS = st.lists(st.tuples(st.sampled_from(["a", "b", None]), st.none() | st.integers(0, 12)))


@given(KEYS, KEYS, st.integers(0, 4))
def test_partners_agree_with_a_plain_search(left, right, max_days):
    def frame(keys):
        rows = [(k, None if d is None else date(2024, 5, 1) + timedelta(d)) for k, d in keys]
        return pl.DataFrame(rows, schema={"id": pl.String, "day": pl.Date}, orient="row")

    def nearest(plot, day):
        near = [
            (abs(d - day), d, row)
            for row, (p, d) in enumerate(right)
            if None not in (plot, day, d) and p == plot and abs(d - day) <= max_days
        ]
        return min(near)[2] if near else None

    found = partner_rows(frame(left), frame(right), max_days)
    assert found.to_list() == [nearest(*key) for key in left]
