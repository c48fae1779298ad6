import colorsys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import color

from cropline.errors import BadInput
from cropline.methods.colour import green_signal
from cropline.methods.indices import catalogue
from cropline.methods.indices.bands import Band
from cropline.methods.indices.formulas import MAX_LENGTH, MAX_NESTING
from cropline.methods.indices.graph import Graph
from cropline.methods.indices.program import compile_formulas, compute

RGB = np.vstack(
    [np.random.default_rng(0).integers(0, 256, (3000, 3)), [[0] * 3, [255] * 3, [2, 1, 0]]]
).astype(np.uint8)
BANDS = dict(zip(("red", "green", "blue"), RGB.T, strict=True))


def value(formula, **bands):
    return compute([formula], bands or {"red": 3.0, "green": 2.0})[formula]


def test_colour_spaces_match_scikit_image():
    ours = compute(["L*", "a*", "b*", "u*", "v*"], BANDS)
    theirs = np.hstack([color.rgb2lab(RGB), color.rgb2luv(RGB)[:, 1:]])
    np.testing.assert_allclose(np.column_stack(list(ours.values())), theirs, atol=1e-3)


def test_the_green_signal_of_segmentation_is_the_catalogues_a_star():
    np.testing.assert_array_equal(green_signal(RGB), np.maximum(-np.rint(value("a*", **BANDS)), 0))


def test_hue_saturation_and_shares_match_the_standard_library():
    ours = compute(["H", "S", "V", "GA", "GGA"], BANDS)
    hue, saturation, top = np.array([colorsys.rgb_to_hsv(*pixel) for pixel in RGB / 1.0]).T
    hue = np.where(saturation > 0, np.round(hue * 360, 9), np.nan)
    np.testing.assert_allclose(ours["H"], hue, atol=1e-8)
    np.testing.assert_allclose(ours["S"], np.where(top > 0, saturation, np.nan))
    np.testing.assert_array_equal(ours["GA"], (hue > 60) & (hue < 180))
    np.testing.assert_array_equal(ours["GGA"], (hue > 80) & (hue < 180))


def test_values_worked_by_hand():
    found = compute(["GVI", "EVI", "ExG"], {"blue": 0.04, "green": 0.1, "red": 0.05, "nir": 0.5})
    assert list(found.values()) == pytest.approx([5, 0.75, 0.11])
    found = compute(["CIVE", "I"], {"red": 100, "green": 200, "blue": 6})
    assert list(found.values()) == pytest.approx([-97.00255, 0.4])


@pytest.mark.parametrize(
    "index", [*catalogue.COLOUR, *catalogue.MULTISPECTRAL], ids=lambda i: i.name
)
def test_an_index_is_called_scale_free_exactly_when_it_is(index):
    bands = dict(
        zip(catalogue.BANDS, np.random.default_rng(1).uniform(1, 50, (5, 40)), strict=True)
    )
    scaled = value(index.name, **{role: 4.3 * band for role, band in bands.items()})
    assert (
        np.allclose(scaled, value(index.name, **bands)) == Graph().needs_of(index.name).scale_free
    )


def test_tables_for_integer_bands_change_no_value():
    formulas, stored = tuple(index.formula for index in catalogue.COLOUR), RGB.T.astype(float, "C")
    direct, looked_up = (
        compile_formulas(formulas, tuple(Band(role, 0.9, 2, levels) for role in BANDS))
        for levels in (0, 256)
    )
    assert len(looked_up.tables) == 5
    np.testing.assert_array_equal(looked_up.run(stored), direct.run(stored))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("R - G - 1", 0),
        ("R/G/2", 0.75),
        ("-R^2", -9),
        ("G^R^2", 512),
        ("G**-1", 0.5),
        ("2*-R + +G", -4),
        ("(Red − GREEN) × .5e1", 5),
        ("max(R, G, 7) + min(R, G) + abs(G - R)", 10),
        ("log(exp(G)) + sqrt(R*12) + cbrt(-4*G) + sind(-70*R)", 6.5),
        ("ifpos(R - 3, 1, G) + grvi", 1.8),
        ("1/(1/(R - 3))", np.nan),
        ("max(sqrt(-R), G)", np.nan),
        ("ifpos(log(-R), 1, 0)", np.nan),
        ("exp(1000*R)", np.nan),
        ("+".join("R" * (MAX_LENGTH // 2)), 3 * MAX_LENGTH // 2),
        ("(" * MAX_NESTING + "R" + ")" * MAX_NESTING, 3),
    ],
    ids=lambda given: str(given)[:30],
)
def test_formulas(formula, expected):
    np.testing.assert_allclose(value(formula), expected, atol=1e-14)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("open('a')", "not one of the functions"),
        ("R.real", "expected an operator"),
        ("R if G else B", "expected an operator"),
        ("R > G", "expected an operator"),
        ("2R", "expected an operator"),
        ("0,5*R", "decimals with a point"),
        ("(R", "but found the end"),
        ("", "but found the end"),
        ("sqrt(R, G)", r"should read sqrt\(x\)"),
        ("1e999*R", "too large"),
        ("NDVl + 1", "Did you mean NDVI"),
        ("NIR", "needs the nir band"),
        ("(" * 40 + "R" + ")" * 40, "nested more than"),
        ("-" * 900 + "R", "nested more than"),
        ("R" + "^R" * 400, "nested more than"),
        ("R+" * 1_000_000 + "R", "the limit is"),
    ],
    ids=lambda given: given[:20],
)
def test_formulas_that_are_refused(formula, cause):
    with pytest.raises(BadInput, match=cause):
        value(formula)


def _joined(parts):
    (left, a), symbol, (right, b) = parts
    with np.errstate(all="ignore"):
        results = {"+": a + b, "-": a - b, "*": a * b, "/": np.where(b == 0, np.nan, a / b)}
    return f"({left}{symbol}{right})", results[symbol]


LEAVES = [(symbol, band.astype(float)) for symbol, band in zip("RGB", RGB.T, strict=True)]


@given(
    st.lists(
        st.recursive(
            st.sampled_from([*LEAVES, ("0.5", np.full(len(RGB), 0.5))]),
            lambda inner: st.tuples(inner, st.sampled_from("+-*/"), inner).map(_joined),
            max_leaves=12,
        ),
        min_size=1,
        max_size=6,
    )
)
def test_formulas_that_share_steps_give_what_numpy_does(cases):
    found = compute([text for text, _ in cases], BANDS)
    for text, expected in cases:
        np.testing.assert_array_equal(found[text], expected)


@given(
    st.lists(st.sampled_from([*"RG()+-*/^,. 1e²é\x00", "max(", "sqrt("]), max_size=9).map("".join)
)
def test_any_text_gives_values_or_a_refusal(text):
    try:
        assert value(text).shape == ()
    except BadInput as error:
        assert "formula" in str(error)
