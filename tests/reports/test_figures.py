import ast
import base64
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
import shapely
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import font_manager
from matplotlib.figure import Figure

from cropline.methods.plots.previews import View
from cropline.reports import figures, fonts
from cropline.reports.biplot.arrows import ring_places
from cropline.reports.figures import colours, picture, shorten
from cropline.reports.page import Page, Section, render_page
from cropline.reports.plots import maps
from cropline.reports.rendering import laid_out


@picture
def sign(text):
    figure = Figure((2, 1))
    figure.text(0.1, 0.5, text)
    return figure


@pytest.fixture
def installed(monkeypatch):
    """The machine's font files, as a list to fill."""
    paths = []
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    fonts._installed.cache_clear()
    fonts._family_with.cache_clear()
    yield paths
    fonts._installed.cache_clear()
    fonts._family_with.cache_clear()


def font_with(letter, path):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 900))
    pen.lineTo((900, 0))
    pen.closePath()
    builder = FontBuilder(1000, isTTF=True)
    builder.setupGlyphOrder([".notdef", "peak"])
    builder.setupCharacterMap({ord(letter): "peak"})
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "peak": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (1000, 0), "peak": (1000, 0)})
    builder.setupHorizontalHeader(ascent=900, descent=-100)
    builder.setupNameTable({"familyName": "Peak Sans", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


@pytest.mark.filterwarnings("error")
def test_without_a_font_the_report_shows_the_svg(installed):
    assert sign("Урожай, μmol").png_is_legible
    drawn = sign("叶")
    page = render_page(Page("", {}, [], [], [Section("a", "", "", drawn)], [], {}, "", {}))
    assert base64.b64encode(drawn.svg).decode() in page


def test_an_installed_font_draws_what_the_default_cannot(installed, tmp_path):
    without = sign("a 叶")
    installed.append(font_with("叶", tmp_path / "peak.ttf"))
    fonts._installed.cache_clear()
    fonts._family_with.cache_clear()
    drawn = sign("a 叶")
    assert drawn.png_is_legible
    assert drawn.png != without.png


def test_any_text_gives_a_well_formed_svg():
    text = "".join(ElementTree.fromstring(sign("<b> & $a_$ \x07.").svg).itertext())
    assert "<b> & $a_$  ." in text


@given(st.lists(st.floats(0, 6.3), max_size=40), st.floats(0, 1))
def test_labels_on_one_side_are_a_line_apart_however_the_arrows_bunch(angles, spread):
    angles = np.array(angles) * spread
    places = ring_places(np.c_[np.cos(angles), np.sin(angles)], radius=1, line=0.1)
    assert (abs(places[:, 1]) <= 1 + 1e-9).all()
    for side in (places[:, 0] < 0, places[:, 0] > 0):
        assert (np.diff(np.sort(places[side, 1])) > 0.1 - 1e-9).all()


def test_long_labels_keep_both_ends_and_colours_differ():
    assert shorten("NDVI_vegetation\nmedian", 13) == "NDVI_v…median"
    assert len(set(colours(50))) == 50


def test_no_figure_sets_a_size_of_text_other_than_the_styles():
    """This covers every figure without drawing any."""
    assert 9 <= figures.SMALL <= figures.STYLE["font.size"] == 10
    sizes = [
        (path.name, ast.unparse(node.value))
        for path in Path(figures.__file__).parent.glob("*/*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.keyword) and node.arg in ("size", "fontsize", "labelsize")
    ]
    assert len(sizes) > 30
    assert [each for each in sizes if each[1] not in ("SMALL", "BASE", "LARGE")] == []


def field(rows, columns):
    """Plots of 30 by 10, row by row."""
    down, across = np.divmod(np.arange(rows * columns), columns)
    return shapely.box(5 + 40 * across, 5 + 15 * down, 35 + 40 * across, 15 + 15 * down)


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (12, 6), (150, 60)])
def test_plot_ids_cover_neither_the_photograph_nor_one_another(rows, columns):
    view = View(np.full((15 * rows + 5, 40 * columns, 4), 255, np.uint8), field(rows, columns))
    ids = [str(111001 + number) for number in range(rows * columns)]
    with matplotlib.rc_context(figures.STYLE):
        figure = laid_out(maps.alignment_figure.__wrapped__({"a": view, "b": view}, ids))
        labels = figure.axes[0].texts
        boxes = [each.get_window_extent() for each in (*labels, *figure.texts, *figure.axes)]
    assert {ids[0], ids[-1]} <= {label.get_text() for label in labels}
    for number, box in enumerate(boxes[: len(labels)]):
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)
        assert not box.count_overlaps(boxes[number + 1 :])


def test_the_field_map_shows_only_the_part_that_has_values():
    values = np.full((30, 30), np.nan)
    values[10:15, 20:28] = 1
    figure = maps.field_figure.__wrapped__(field(30, 30), "cover", {"a": values.ravel()})
    assert figure.axes[0].get_xlim() == (0, 8 * 40 - 10)
    assert len(figure.axes[0].collections[0].get_paths()) == 40
