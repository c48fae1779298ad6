"""Rows of means and other statistics: left out on proof, asked about in doubt, or else kept."""

import csv
import io

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cropline.errors import AmbiguousInput


def varieties(seed=0, count=12):
    values = np.random.default_rng(seed).normal([70, 60, 13], [5, 1, 0.6], (count, 3)).round(1)
    return [[f"V{n}", *row] for n, row in enumerate(values.tolist())]


def amounts(rows, how=np.mean):
    return how([row[-3:] for row in rows], axis=0).round(2).tolist()


def text(rows, keys=()):
    content = io.StringIO()
    csv.writer(content).writerows([[*keys, "variety", "yield", "weight", "protein"], *rows])
    return content.getvalue()


DATA = varieties()
MEAN, LSD, CV = amounts(DATA), ["LSD (0.05)", 5.8, 0.9, "ns"], ["CV", 6.1, 1.2, 3.0]
ADJUSTED = [round(value + 0.3, 1) for value in MEAN]
FOOTERS = {
    "a report": [["Trial mean", *MEAN], ["CV (%)", *CV[1:]], LSD, ["R2", 0.8, 0.7, 0.6]],
    "no mean": [CV, LSD, ["R²", 0.8, 0.7, 0.6]],
    "an adjusted mean": [["Grand mean", *ADJUSTED], CV],
    "extremes first": [
        ["Min", *amounts(DATA, np.min)],
        ["Max", *amounts(DATA, np.max)],
        ["Mean", *MEAN],
    ],
    "a total": [["Total", *amounts(DATA, np.sum)]],
    "another language": [["平均", *MEAN]],
    "no label": [["", *MEAN]],
}


@pytest.mark.parametrize("footer", FOOTERS.values(), ids=FOOTERS)
def test_a_proven_footer_is_left_out_and_listed(read, footer):
    frame, schema = read(text(DATA + footer))
    assert frame.equals(read(text(DATA))[0])
    assert schema.summary_rows == list(range(14, 14 + len(footer)))
    assert read(text(DATA + footer), summary_rows="none")[0].height == 12 + len(footer)


@given(
    st.integers(0, 999),
    st.integers(2, 6),
    st.sampled_from(["after", "before", "at the end", "subtotal"]),
)
def test_means_for_each_site_are_left_out_wherever_they_stand(read, seed, count, place):
    sites = {
        name: [[name, *row] for row in varieties(seed + n, count)] for n, name in enumerate("ABC")
    }
    means = {name: [name, "Mean", *amounts(rows)] for name, rows in sites.items()}
    if place == "subtotal":  # as a spreadsheet writes them
        means = {
            name: [f"{name} Total", "", *amounts(rows, np.sum)] for name, rows in sites.items()
        }
    data = [row for rows in sites.values() for row in rows]
    rows = [row for name in sites for row in (*sites[name], means[name])]
    if place == "before":
        rows = [row for name in sites for row in (means[name], *sites[name])]
    elif place == "at the end":
        rows = data + list(means.values())
    rows.append(["Overall mean", "", *amounts(data)])
    assert read(text(rows, ["site"]))[0].equals(read(text(data, ["site"]))[0])


@pytest.mark.parametrize(
    ("label", "how", "others"),
    [
        ("Mean", np.mean, ["s.e.d.", "F pr."]),
        ("Promedio", np.mean, ["DMS", "CV"]),
        ("Avg.", np.mean, ["SEm±", "CD at 5%"]),
        ("Versuchsmittel", np.mean, ["GD (5 %)"]),
        ("Ø", np.mean, []),
        ("", np.mean, []),
        ("合计", np.sum, []),
        ("Median", np.median, []),
    ],
)
@pytest.mark.parametrize("count", [3, 8])
def test_each_site_loses_its_statistics_under_any_label(read, label, how, others, count):
    sites = [[[name, *row] for row in varieties(n, count)] for n, name in enumerate("ABCD")]
    rows = []
    for site in sites:
        rows += [*site, [site[0][0], label, *amounts(site, how)]]
        rows += [[site[0][0], other, 2.1, 0.4, 0.3] for other in others]
    data = [row for site in sites for row in site]
    assert read(text(rows, ["site"]))[0].equals(read(text(data, ["site"]))[0])
    site_last = text([[*row[1:], row[0]] for row in rows]).replace("protein", "protein,site")
    assert read(site_last)[0].height == len(data)


def test_extremes_alone_are_left_out(read):
    footer = [["Minimum", *amounts(DATA, np.min)], ["Maximum", *amounts(DATA, np.max)]]
    assert read(text(DATA + footer))[1].summary_rows == [14, 15]


def test_every_format_loses_its_footer(read, workbook):
    rows = DATA + FOOTERS["a report"][:2]
    frame = pl.DataFrame(rows, ["variety", "yield", "weight", "protein"], orient="row")
    parquet = io.BytesIO()
    frame.write_parquet(parquet)
    german = text(rows).replace(",", ";").replace(".", ",")
    for content in (
        parquet.getvalue(),
        frame.write_json(),
        workbook(a=[frame.columns, *rows]),
        german,
    ):
        assert read(content)[0].equals(frame.head(12))


def test_a_column_of_plot_numbers_is_numbers_again(read):
    rows = [[n + 101, *row[1:]] for n, row in enumerate(DATA)]
    frame, schema = read(text([*rows, ["Mean", *ADJUSTED]]))
    assert frame["variety"].to_list() == list(range(101, 113))
    [warning] = schema.warnings
    assert "sum up others, and were left out: 14 ('Mean" in warning


@pytest.mark.parametrize(
    ("footer", "proven"),
    [
        ([["Mean", *ADJUSTED]], 0),
        ([["Total", 999.5, 801.5, 170.5]], 0),
        ([CV], 0),
        ([["Mean", *MEAN], ["Heritability", 0.6, 0.7, 0.8]], 1),
        ([["平均", *MEAN], ["变异系数", *CV[1:]]], 1),
    ],
)
def test_what_is_not_proven_is_a_question(read, footer, proven):
    with pytest.raises(AmbiguousInput, match=f"row {13 + len(footer)} of the file") as asked:
        read(text(DATA + footer))
    question = asked.value.question
    assert question.with_file and [cell.row for cell in question.cells] == [13 + proven]
    heights = [read(text(DATA + footer), **each.inputs)[0].height for each in question.choices]
    assert heights == [12, 13]


@pytest.mark.parametrize(
    "content",
    [
        "part,plants,mass\nleaf,7,2.5\nstem,9,3.5\nroot,8,1.5\nTotal,8,12.4\n",
        "country,yield\nDE,7.1\nFR,7.4\nDK,6.9\nSE,7.0\n",
        "region,yield,protein\nN,7.1,11.2\nNE,7.9,11.0\nS,8.1,10.9\nSW,7.7,11.5\nSE,8.4,10.7\n",
        # Each plant's week 3 is the sum of its weeks 0, 1 and 2.
        "plant,week,sick\n" + "".join(f"P{n // 5},{n % 5},no\n" for n in range(100)),
        "variety,rep,yield\nA,R1,5\nA,R2,6\nB,R1,7\nB,R2,9\n",
        "plot,vigour,yield\n1,good,6\n2,poor,4\n3,average,5\n4,good,7\n",
        "plot,yield,vigour\n1,6.5,good\n2,4.5,poor\n3,7.5,good\n4,6.1,average\n",
        "rep,rate,yield\n"
        + "".join(f"{n},Low,4.{n}\n{n},Average,5.{n}\n{n},High,7.{n}\n" for n in range(4)),
        "plot,statistic,value\n1,min,2\n1,max,4\n1,mean,3\n2,min,3\n2,max,7\n2,mean,5\n",
    ],
)
def test_observations_that_only_resemble_statistics_are_kept(read, content):
    frame, schema = read(content)
    assert (frame.height, schema.warnings) == (content.count("\n") - 1, [])


def test_checks_below_a_mean_are_kept(read):
    checks = [["Check 1", *DATA[0][1:]], ["Check 2", *DATA[1][1:]]]
    assert read(text([*DATA, ["Mean", *MEAN], *checks]))[0].height == 14


@given(st.integers(0, 9999), st.integers(4, 40), st.integers(0, 2))
def test_ordinary_rows_are_never_taken_for_means(read, seed, count, decimals):
    rows = [[name, *np.round(values, decimals)] for name, *values in varieties(seed, count)]
    assert read(text(rows))[0].height == count
