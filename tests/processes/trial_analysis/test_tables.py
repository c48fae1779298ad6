"""Trial tables and field books as they come."""

import datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cropline
from cropline.errors import AmbiguousInput, BadInput
from tests.support.generated.trials import analyse, generate, one, warned

TRIAL = generate(genotypes=20, trend=0)[0].drop("row", "column")
PLACED = generate()[0]
MAY = datetime.date(2025, 5, 1)


def heritability(table, **inputs):
    return analyse(table, **inputs)["traits"].filter(trait="y")["heritability"].to_list()


def answers(table, **inputs):
    with pytest.raises(AmbiguousInput) as asked:
        analyse(table, **inputs)
    return {choice.label: choice.inputs for choice in asked.value.question.choices}


def flights(table=TRIAL, days=(10, 20, 30, 40)):
    cover = (pl.col("y") / 800).alias("cover")
    return pl.concat(
        table.with_columns(cover * day, date=MAY + datetime.timedelta(day), n_valid=900 + day)
        for day in days
    )


def two_fields(name, levels):
    second = TRIAL.with_columns(pl.col("plot") + 500, pl.col("y") + 30)
    return pl.concat(
        table.with_columns(pl.lit(level).alias(name))
        for table, level in zip((TRIAL, second), levels, strict=True)
    )


def test_names_that_look_like_numbers_stay_four_genotypes():
    names = ["007", "7", "064.10", "NA"]
    rows = [f"{name},{n * 1.5 + rep * (n % 3)}" for rep in range(3) for n, name in enumerate(names)]
    found = analyse("\n".join(["genotype,y", *rows]).encode())
    assert sorted(found["table"]["genotype"]) == sorted(names)


def test_a_ground_trait_that_repeats_on_every_date_is_analysed_once():
    found = analyse(flights(), target="y", sowing_date="2025-05-01")
    traits = found["traits"]
    assert traits.filter(trait="y")["date", "n"].rows() == [(None, 60)]
    assert traits.filter(trait="cover").height == 4 and "n_valid" not in traits["trait"]
    first = one(found["curves"], plot="101")
    assert first["day_of_max"] == 40 and first["day_to_level"] == pytest.approx(400 / TRIAL["y"][0])
    assert one(found["predictors"])["r"] == pytest.approx(1, abs=0.01)


def test_a_field_book_gives_what_a_joined_table_does():
    book = TRIAL.rename({"plot": "Plot No", "genotype": "Variety", "rep": "Replicate"}).reverse()
    extra = book.head(1).with_columns(pl.col("Plot No") + 800)
    found = analyse(flights().drop("genotype", "rep", "y"), field_book=pl.concat([book, extra]))
    joined = analyse(flights())["table"]
    assert_frame_equal(found["table"], joined, check_row_order=False)
    assert warned(found, "Not in the table of plots: 1 plot, like '960'")


def test_a_field_book_is_never_joined_to_the_wrong_site_or_year():
    sites = pl.concat(flights().select("plot", "date", "cover", site=pl.lit(s)) for s in "AB")
    found = analyse(sites, field_book=TRIAL.with_columns(Location=pl.lit("A")))
    assert found["summary"]["n_plots"] == 60 and warned(found, "Not in the field book: 60 plots")
    with pytest.raises(BadInput, match="copy its 'y'"):
        analyse(sites, field_book=TRIAL)
    (answer,) = answers(sites, field_book=TRIAL.drop("y")).values()
    assert analyse(sites, field_book=TRIAL.drop("y"), **answer)["summary"]["n_fields"] == 2
    with pytest.raises(BadInput, match="No row matches"):
        analyse(sites.with_columns(year=2025), field_book=TRIAL.with_columns(Season=2024))
    assert warned(analyse(flights(), field_book=TRIAL.with_columns(year=2024)), "'year' is '2024'")


def test_a_field_book_with_other_genotypes_or_another_id():
    with pytest.raises(BadInput, match="The tables differ in 'genotype'"):
        analyse(TRIAL, field_book=TRIAL.with_columns(pl.col("genotype").reverse()))
    book = TRIAL.rename({"plot": "Ruta"})
    answer = answers(TRIAL.select("plot", "y"), field_book=book)["It is 'Ruta'"]
    found = analyse(TRIAL.select("plot", "y"), field_book=book, **answer)
    assert found["traits"]["trait"].to_list() == ["y"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (PLACED.with_columns(pl.col("column").clip(2)), "'101', '102' share row 1 and column 2"),
        (flights(days=(10, 20, 20)), "Plot '101' occurs 2 times on '2025-05-21'"),
        (TRIAL.with_columns(pl.col("plot") % 20), "if plot numbers start again"),
        (PLACED.with_columns(pl.col("row").replace(3, None)), "'row' is empty in rows 21"),
        (TRIAL.unpivot("y", index=["plot", "genotype"], variable_name="trait"), "reshape-table"),
        (TRIAL.drop("genotype"), "Give 'genotype'"),
        (flights().with_columns(pl.col("date").cast(int) + 25_569), "spreadsheet's day numbers"),
    ],
    ids=["place", "date", "plot", "row", "observations", "genotype", "serial"],
)
def test_refusals_name_the_plots(table, cause):
    with pytest.raises(BadInput, match=cause):
        analyse(table)


@pytest.mark.parametrize(
    ("name", "levels"),
    [("Nitrogen", (0, 120)), ("Field", "AB"), ("date", (MAY, MAY.replace(2026)))],
)
def test_fields_under_an_unusual_heading_are_never_pooled(name, levels):
    table = two_fields(name, levels)
    answer = answers(table)["It is a site or a year"]
    assert heritability(table, **answer) == pytest.approx(heritability(TRIAL) * 2)


@pytest.mark.parametrize("ids", [{}, {"Parcela": "plot"}, {"plant": pl.int_range(pl.len())}])
def test_samples_of_one_plot_are_never_replicates(ids):
    samples = pl.concat(TRIAL.with_columns(pl.col("y") + off) for off in (-0.1, 0.04, 0.06))
    table = samples.with_columns(**ids).drop("plot")
    answer = next(iter(answers(table).values()))
    assert heritability(table, **answer) == pytest.approx(heritability(TRIAL))
    assert heritability(samples, **answers(samples)["Average each plot's rows"]) == pytest.approx(
        heritability(TRIAL)
    )


def test_blocks_and_positions_under_other_headings():
    blocked = PLACED.drop("column").rename({"row": "block"})
    assert heritability(blocked.rename({"block": "Sub_block"})) == heritability(blocked)
    odd = blocked.rename({"block": "Teilstück"})
    assert heritability(odd, **answers(odd)["It is the block"]) == heritability(blocked)
    for names in ({"row": "Range"}, {"row": "Y", "column": "X", "y": "grain"}):
        found = analyse(PLACED.rename(names))["traits"]
        assert found["heritability"].to_list() == heritability(PLACED)
    assert warned(analyse(PLACED, rep="rep"), "leaves out 'row', 'column'")


@pytest.mark.parametrize("seed", range(10))
def test_scores_and_counts_are_traits_and_no_design(seed):
    rng = np.random.default_rng(seed)
    scores = {f"score{top}": rng.integers(0, top, TRIAL.height) for top in (2, 3, 5, 9, 30)}
    for table in (TRIAL, TRIAL.drop("rep")):
        assert analyse(table.with_columns(**scores), ["traits"])["traits"].height == 6


def test_entry_numbers_of_two_trials_are_a_question():
    table = two_fields("trial", "AB").with_columns(
        Entry=pl.col("genotype").str.slice(1).cast(int), Name=pl.col("trial") + pl.col("genotype")
    )
    offered = answers(table.drop("genotype"))
    counts = [
        analyse(table.drop("genotype"), **a)["summary"]["n_genotypes"] for a in offered.values()
    ]
    assert counts == [40, 20, 40]


def test_a_rep_that_may_count_occurrences_is_a_question():
    augmented = PLACED.filter((pl.col("rep") == 1) | (pl.col("genotype") < "G0008"))
    answer = answers(augmented)["It only counts a genotype's plots"]
    assert heritability(augmented, **answer) == heritability(augmented.drop("rep"))


def test_each_environment_has_its_own_sowing_date():
    later = flights().with_columns(pl.col("date").dt.offset_by("1y"), year=2026)
    table = pl.concat([flights().with_columns(year=2025), later])
    with pytest.raises(BadInput, match="each environment its own"):
        analyse(table, sowing_date="2025-05-01")
    given = analyse(table, sowing_date={"2025": "2025-05-01", "2026": "2026-05-01"})["curves"]
    in_column = analyse(table.with_columns(planting_date=pl.date("year", 5, 1)))["curves"]
    assert set(given["day_of_max"]) == {40} and given.equals(in_column)


def test_a_grid_that_is_numbered_otherwise_than_the_book_is_refused():
    grid, book = PLACED.select("plot", "row", "column", "y"), PLACED.drop("y")
    turned = book.rename({"row": "Range", "column": "Row"})
    for same in (turned, book.rename({"row": "Range", "column": "Pass"}), turned.drop("Row")):
        assert heritability(grid, field_book=same) == pytest.approx(heritability(PLACED), abs=1e-4)
    back = pl.when(pl.col("row") % 2 == 0).then(11 - pl.col("column")).otherwise("column")
    with pytest.raises(BadInput, match="serpentine"):
        analyse(grid, field_book=book.with_columns(column=back))


def test_the_field_books_id_is_the_one_that_matches():
    book = TRIAL.drop("y").rename({"plot": "Plot ID"}).with_row_index("Plot", 1)
    assert heritability(TRIAL.select("plot", "y"), field_book=book) == heritability(TRIAL)


def test_a_genotype_with_and_without_its_hyphen_is_a_question():
    typed = pl.when(plot=101).then(pl.col("genotype").str.replace("G", "G-")).otherwise("genotype")
    table = TRIAL.with_columns(genotype=typed)
    assert heritability(table, **answers(table)["They are the same"]) == heritability(TRIAL)
    crosses = TRIAL.with_columns(pl.col("genotype").replace({"G0001": "1-12", "G0002": "11-2"}))
    assert analyse(crosses)["summary"]["n_genotypes"] == 20


def test_no_trait_vanishes_without_a_word():
    table = TRIAL.with_columns(
        Days=pl.col("y").round(), leaf_area_m2="y", rust=pl.format("{}S", pl.col("y").cast(int))
    ).with_columns(pl.col("genotype").replace("G0000", "Filler"))
    found = analyse(table)
    assert set(found["traits"]["trait"]) == {"y", "Days", "leaf_area_m2"}
    assert warned(found, "not numbers: 'rust'") and warned(found, "'Filler' counted")
    assert analyse(table, exclude_genotypes=["filler"])["table"]["genotype"].n_unique() == 19


def test_every_figure_is_drawn_and_the_wide_tables_chain_on():
    fields = [
        flights(generate(seed)[0]).with_columns(site=pl.lit(site), treatment=pl.lit(treatment))
        for seed, (site, treatment) in enumerate(
            (s, t) for s in ("<b>", "$x$") for t in ("dry", "ww")
        )
    ]
    table = pl.concat(fields).with_columns(pl.col("y") - 5 * (pl.col("treatment") == "dry"))
    found = analyse(table, None, target="y", checks=["G0001"])
    assert sum(hasattr(output, "png") for output in found.values()) == 9
    assert "<b>" not in found["report"] and len(found["summary"]["findings"]) == 5
    assert (found["blues"].height, found["corrected"].height) == (160, 480)
    for process, rows in {"local-biplot": 160, "trait-structure": 4}.items():
        chained = cropline.run(
            process, dataset=found["blues"], features="cover_2025*", outputs=["table"]
        )
        assert chained["table"].height == rows


@pytest.mark.parametrize("headings", [("Reihe", "Spalte"), ("fila", "columna")])
def test_rows_and_columns_are_no_traits_in_other_languages(headings):
    translated = PLACED.rename(dict(zip(("row", "column"), headings, strict=True)))
    assert_frame_equal(analyse(translated)["traits"], analyse(PLACED)["traits"])


def test_a_table_of_photographs_finds_its_field_book_by_their_file_names():
    named = TRIAL.with_columns(image=pl.format("{}.jpg", "plot")).drop("plot")
    traits = named.select(pl.format("Glasshouse/{}", "image").alias("image"), "y")
    assert heritability(traits, field_book=named.drop("y")) == pytest.approx(heritability(TRIAL))
