from datetime import date

import polars as pl
from polars.testing import assert_frame_equal

from cropline.methods.preparation.table import PreparedTable
from cropline.methods.reshaping.long import to_long
from cropline.methods.reshaping.wide import to_wide


def test_a_frame_is_spread_by_date_and_stacked_again():
    days = [date(2025, 6, 1), date(2025, 7, 1)]
    long = pl.DataFrame({"plot": [1, 1, 2, 2], "date": days * 2, "cover": [0.1, 0.5, 0.2, None]})
    wide, values = to_wide(PreparedTable("flights", long), names=["date"], ids=["plot"])
    assert values == ["cover"]
    assert wide.to_dict(as_series=False) == {
        "plot": [1, 2],
        "cover_2025-06-01": [0.1, 0.2],
        "cover_2025-07-01": [0.5, None],
    }
    assert_frame_equal(to_long(wide, wide.columns[1:]), long)
