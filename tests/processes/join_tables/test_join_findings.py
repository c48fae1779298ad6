"""The findings that open the report of a join."""

import cropline
from cropline.files import MemoryFile


def test_the_findings_count_the_matched_rows_of_both_tables():
    left = MemoryFile("traits.csv", b"plot,cover\na,0.5\nb,0.7\n")
    right = MemoryFile("harvest.csv", b"plot,yield\na,3.1\nb,4.2\nc,2.8\n")
    found = cropline.run("join-tables", left=left, right=right, on="plot", outputs=["table"])
    assert found["summary"]["findings"] == [
        "2 of the 2 rows of 'traits.csv' found a partner in 'harvest.csv' by 'plot'.",
        "2 of the 3 rows of 'harvest.csv' were matched, and the joined table has 2 rows.",
    ]
