"""A text file as people save it gives the same table as a clean one."""

import contextlib
import csv
import io

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cropline.errors import BadInput

CLEAN = "plot,genotype,yield\n1,Apache,5.5\n2,Bussard,6.25\n3,Caphorn,\n"
TABLE = {
    "plot": [1, 2, 3],
    "genotype": ["Apache", "Bussard", "Caphorn"],
    "yield": [5.5, 6.25, None],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",\n", ",NA\n").replace(",", " "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r", 2),
    "no last line end": CLEAN.rstrip(),
    "end-of-file mark": CLEAN + "\x1a",
    "byte-order mark": "\ufeff" + CLEAN,
    "sep line": "sep=;\r\n" + GERMAN,
    "empty rows": "\n\n" + CLEAN.replace("\n2", "\n\n  \n,,\n2") + ",,\n\n",
    "empty columns": CLEAN.replace("\n", ",,,\n"),
    "empty first column": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "short row": CLEAN.replace("Caphorn,", "Caphorn"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "space before a quote": CLEAN.replace("Apache", ' "Apache"'),
    "all quoted": '"' + CLEAN.rstrip().replace(",", '","').replace("\n", '"\n"') + '"\n',
}
SAME_WITH_WARNING = {
    "title": "Wheat trial 2024\n\n" + CLEAN,
    "padded title": "Wheat trial,,\n,,\n" + CLEAN,
    "titles with commas": "Trial 4, Kiel\nSown 3 May, 2024\nDry, hot\n" + GERMAN,
    "export details": "Exported,2024-05-01\nSite,Kiel\nPlots,3\n\n" + CLEAN,
    "comments": "# made by a script\n# version 2, final\n" + CLEAN,
    "group names": "Design,,Traits\n" + CLEAN,
    "units": CLEAN.replace("\n", "\n,,t/ha\n", 1),
    "no units": CLEAN.replace("\n", "\n-,,-\n", 1),
    "total": CLEAN + "Total,,11.75\n",
    "total and mean": GERMAN + "Summe;;11,75\nMean;;5,9\n",
    "trial statistics": CLEAN + "Mean,,5.9\nLSD (5%),,0.4\nCV %,,7.1\nSEM,,0.2\n",
    "adjusted mean": CLEAN + "Grand mean,,6.02\nLSD 0.05,,0.4\n",
    "adjusted mean, set apart": CLEAN + "\nMean,,6.02\n",
    "note": CLEAN + "\nPlot 3 was flooded\n",
    "repeated header": CLEAN.replace("\n2", "\nplot,genotype,yield\n2"),
    "code fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("form", [*SAME, *SAME_WITH_WARNING])
def test_same_table(read, form):
    frame, schema = read((SAME | SAME_WITH_WARNING)[form])
    assert frame.to_dict(as_series=False) == TABLE
    assert [column.type for column in schema.columns] == ["integer", "text", "number"]
    assert bool(schema.warnings) == (form in SAME_WITH_WARNING)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *[(e, "Müller Süß") for e in ("utf-8", "utf-16", "utf-32", "cp1252")],
        ("cp1252", "Blé d'été"),
        ("cp1252", "Cañada 20 °C"),
        ("utf-8", "éé"),
        ("utf-8", "小麦 ✅ ±§¶"),
    ],
)
def test_encodings(read, encoding, name):
    frame, schema = read(GERMAN.replace("Apache", name).encode(encoding))
    assert frame.row(0) == (1, name, 5.5)
    assert any("'encoding'" in w for w in schema.warnings) == encoding.startswith("cp")


@given(st.text(st.characters(categories=["L", "S", "P"]), min_size=1, max_size=5))
def test_utf8_is_never_taken_for_another_encoding(read, word):
    word = word.replace('"', "")
    assert (
        read(f'{word}z,n\n"{word}",1\n'.lstrip("[{<"), separator=",")[1].read_as["encoding"]
        == "utf_8"
    )


def test_a_stated_encoding_is_used(read):
    for encoding in ("cp1251", "utf-16-le", "gb18030"):
        content = CLEAN.replace("Apache", "Безостая").encode(encoding)
        assert read(content, encoding=encoding)[0]["genotype"][0] == "Безостая"
    content = CLEAN.replace("Apache", "Σίτος").encode("cp1253")
    assert read(content, encoding="windows-1253")[0]["genotype"][0] == "Σίτος"
    with pytest.raises(BadInput, match="is not utf-8 text"):
        read(content, encoding="utf-8")
    with pytest.raises(ValueError, match="not a known encoding"):
        read(content, encoding="punycode")


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("yield\n1,5\n2,25\n", {"yield": [1.5, 2.25]}),
        ("name\nRed Fife\na;b\n", {"name": ["Red Fife", "a;b"]}),
        (",a\n0,5\n1,6\n", {"column_1": [0, 1], "a": [5, 6]}),
        (",a,b\nx,y,z\nu,v,w\n", {"column_1": ["x", "u"], "a": ["y", "v"], "b": ["z", "w"]}),
        ("a,a,a_2,A\n1,2,3,4\n", {"a": [1], "a_3": [2], "a_2": [3], "A": [4]}),
        ("line,2023,2024\nA,1,2\n", {"line": ["A"], "2023": [1], "2024": [2]}),
        ('pot,n\n5" clay,1\n6" clay,2\n', {"pot": ['5" clay', '6" clay'], "n": [1, 2]}),
        ('"a\nb",c\n"x\ny",1\n', {"a b": ["x\ny"], "c": [1]}),
        ("x^2,*,^a$\n1,2,3\n", {"x^2": [1], "*": [2], "^a$": [3]}),
        ("PAR1,[id]\n1,2\n", {"PAR1": [1], "[id]": [2]}),
        ("n,set\n1,a;b;c;d\n2,a;b;c;e\n", {"n": [1, 2], "set": ["a;b;c;d", "a;b;c;e"]}),
        ('"a"\t"b"\n"1"\t5\t6\n"2"\t7\t8\n', {"column_1": [1, 2], "a": [5, 7], "b": [6, 8]}),
        ("Trial 2024\n\nyield\n1\n", {"yield": [1]}),
        ('id,n\n="007",1\n', {"id": ["007"], "n": [1]}),
        ("name,n\nA,1\n\nRed Fife,\n", {"name": ["A", "Red Fife"], "n": [1, None]}),
        ("Site:,Kiel\n\nplot,n\n1,5\n", {"plot": [1], "n": [5]}),
        ("a,b\nx,1\ny,2\nMean,7\n", {"a": ["x", "y", "Mean"], "b": [1, 2, 7]}),
    ],
)
def test_awkward_but_valid(read, text, table):
    assert read(text)[0].to_dict(as_series=False) == table


def test_doubtful_headers_are_pointed_out(read):
    assert "header_row=0" in read("A,1.5,2\nB,2.5,3\n")[1].warnings[0]
    for names in ("line,2024,2022,2023", "plot,400.5,410,420", "line,0,50,100,0,50,100"):
        assert read(f"{names}\nA,1,2\n")[0].height == 1


def test_a_class_called_total_is_kept(read):
    text = "organ,mass\nleaf,1\nTotal,4\nleaf,2\n\nTotal,9\n"
    assert read(text)[0]["mass"].to_list() == [1, 4, 2, 9]


def test_treatments_named_like_statistics_are_kept(read):
    assert read("added,mass\nK,1\nS,2\nN,4\nP,5\nMean,3\n")[0].height == 4
    assert read("added,mass\nK,1\nS,2\nMg,6\nMin,1\nMax,6\nMean,3.0\n")[0].height == 3


@pytest.mark.parametrize(
    "unit", ["°Cd", "°C·d", "degC", "°N", "K", "hPa", "W/m2", "MJ/m2/d", "px²", "µmol m-2 s-1"]
)
def test_rows_of_units(read, unit):
    assert read(CLEAN.replace("\n", f"\n,,{unit}\n", 1))[0].to_dict(as_series=False) == TABLE


def test_a_wide_table_with_another_separator_in_a_name(read):
    names = ["line, selfed", *(f"marker_{n:040}" for n in range(3000))]
    assert read("\t".join(names) + "\nA" + "\t0.5" * 3000)[0].columns == names


def test_a_separator_that_the_shell_swallowed_is_explained(read):
    assert read(GERMAN, separator="semicolon")[0].to_dict(as_series=False) == TABLE
    with pytest.raises(ValueError, match="such as semicolon"):
        read(GERMAN, separator="")


def test_header_row_option(read):
    assert read("1,2\n3,4\n", header_row=0)[0].rows() == [(1, 2), (3, 4)]
    assert read("400,410\n3,4\n", header_row="1")[0].columns == ["400", "410"]
    assert read("a,b,c\n" * 80 + CLEAN, header_row=81)[0].to_dict(as_series=False) == TABLE


@pytest.mark.parametrize(
    "content",
    [
        "plot,475,560,668,840,717\nP1,0.04,0.09,0.05,0.51,0.22\nP2,0.05,0.08,0.06,0.49,0.21\n",
        "date,101,102,202,201\n2024-05-01,12,14,11,15\n2024-05-08,22,25,21,24\n",
        "input,yield\nMin,4.1\nMin,4.3\nAverage,5.5\nAverage,5.9\nMax,7.1\nMax,7.4\n",
        "input,year,yield\nControl,2024,3.1\nMin,2024,4.2\nAverage,2024,5.5\nMax,2024,6.1\n",
        "part,mass\nleaf,1.1\nleaf,1.3\n\nstem,2.1\nstem,2.4\n\ntotal,3.2\ntotal,3.7\n",
    ],
)
def test_tables_that_only_resemble_a_fault_are_read_whole(read, content):
    header, *rows = content.split()
    frame, _ = read(content)
    assert (frame.columns, frame.height) == (header.split(","), len(rows))


def test_monthly_dates_in_a_leap_year(read):
    frame, _ = read("date;n\n15.02.24;1\n15.03.24;2\n15.04.24;3\n")
    assert str(frame["date"][0]) == "2024-02-15"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"A,5,3,80\nB,6,2,75\n", "no column names"),
        (b"", "is empty"),
        (b" \r\n\r\n", "is empty"),
        (b",,\n,,\n", "is empty"),
        (b"plot,yield\n", "column names but no rows"),
        (b"1,2\n3,4\n", "no column names.*header_row=0"),
        (b"A,5.5,3.1,80\nB,6.5,2.9,75\n", "no column names.*header_row=1"),
        ((CLEAN + "\nplot,height\n1,50\n").encode(), "Row 6 .* second table"),
        (b"plot,yield\n1,5\n2,6,5\n3,7\n", "Row 3 .* more cells .* '5'"),
        (b"plot,yield\n" + b"1,5\n" * 500 + b"2,6,5\n", "Row 502 .* more cells"),
        (b"plot,yield\n1,5,5\n2,6,5\n3,7,5\n", "Row 2 .* more cells"),
        (b'plot,note\n1,ok\n2,"open\n3,ok\n', "Line 3 .* never closed"),
        (b"\x89PNG\r\n\x1a\n" + bytes(50), "a picture"),
        (b"\xff\xd8\xff\xe0" + bytes(50), "a picture"),
        (b"%PDF-1.7\n", "a PDF"),
        (b"\xd0\xcf\x11\xe0" + bytes(50), "old Excel file"),
        (b"\x1f\x8b\x08" + bytes(50), "compressed"),
        (b"<!DOCTYPE html><html>", "web page"),
        (bytes(range(256)) * 4, "not text"),
        (bytes(500), "not text"),
        (CLEAN.encode("utf-16-le"), "name its 'encoding'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(read, content, cause):
    with pytest.raises(BadInput, match=cause):
        read(content)


@given(
    st.lists(st.tuples(st.text('ab,;"\n\t| ', max_size=6), st.integers(-99, 99)), min_size=1),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_what_the_csv_module_writes(read, rows, separator, line_end):
    rows = [(f"<{text}>", number) for text, number in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows([("a", "n"), *rows])
    assert read(text.getvalue())[0].rows() == rows


@given(st.lists(st.sampled_from([*',;\t"\n\r 0.-é', "a", "12", "NA", "Total", "1/2/2024"])))
def test_any_text_is_a_table_or_a_refusal(read, pieces):
    with contextlib.suppress(BadInput):
        frame, schema = read("".join(pieces))
        assert frame.height == schema.rows > 0


def test_every_reference_table_agrees_with_pandas(read, reference_data):
    paths = sorted(reference_data.rglob("*.csv"))
    assert len(paths) > 20
    for path in paths:
        frame, schema = read(path.read_bytes())
        separator = schema.read_as["separator"]
        peer = pd.read_csv(path, sep=separator)
        assert frame.columns == list(peer.columns), path
        for cells in frame:
            theirs = [None if pd.isna(cell) else cell for cell in peer[cells.name]]
            ours = cells.cast(pl.String) if cells.dtype == pl.Date else cells
            assert ours.to_list() == theirs, (path, cells.name)
