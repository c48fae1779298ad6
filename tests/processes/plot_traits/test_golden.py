"""Real flights against values that were computed independently."""

import math

import numpy as np
import polars as pl
import pytest
from PIL import Image

import cropline
from tests.support.generated.rasters import traits

COLOUR = ["GCC", "ExG", "GRVI", "VARI", "WI", "a_star", "H"]


@pytest.fixture(scope="module")
def drone(reference_data):
    return reference_data / "drone"


def golden(drone, name):
    text = {"image": pl.String, "plot": pl.String}
    return pl.read_csv(drone / "golden" / name, schema_overrides=text, infer_schema_length=None)


def assert_matches(table, expected, names=None):
    ours = {(row["flight"], row["plot"]): row for row in table.to_dicts()}
    assert len(ours) == expected.n_unique(["image", "plot"])
    for want in expected.to_dicts():
        row = ours[want["image"], want["plot"]]
        index = (names or {}).get(want["index"], want["index"])
        start = f"{index}_{'all' if want['mask'] == 'none' else 'vegetation'}_"
        for count in ("n_footprint", "n_valid", "n_vegetation"):
            assert row[count] == want[count], want
        assert row[start + "n"] == want["n"], want
        for statistic in ("mean", "median", "std"):
            value = want[statistic]
            close = value if value is None else pytest.approx(value, rel=1e-6, abs=1e-9)
            assert row.get(start + statistic) == close, (want, statistic)


@pytest.mark.parametrize("plots", ["plots.geojson", "plots_lonlat.geojson"])
def test_lamberton(drone, plots):
    folder = drone / "lamberton"
    found = traits(folder, folder / plots, plot_id="MN_Plot__", indices=COLOUR, vegetation="G > R")
    assert_matches(found["table"], golden(drone, "lamberton.csv"))


def test_lamberton_from_the_whole_trials_shapefile(drone):
    folder, expected = drone / "lamberton", golden(drone, "lamberton.csv")
    plots = folder / "all_931_plots_shp.zip"
    table = traits(folder, plots, plot_id="MN_Plot__", indices=COLOUR, vegetation="G>R")["table"]
    assert table.height == 4 * 931
    assert_matches(table.filter(pl.col("plot").is_in(expected["plot"].to_list())), expected)


def test_soybean_colours(drone):
    folder = drone / "soy_dsm"
    found = traits(
        folder / "soy_ortho.tif", folder / "plots.geojson", plot_id="plot_id", vegetation="G > R"
    )
    assert_matches(found["table"], golden(drone, "soy_rgb.csv"))


def test_multispectral(drone):
    folder = drone / "multispec"
    found = traits(folder / "ms5_float32.tif", folder / "plots.geojson", bands="micasense")
    assert_matches(found["table"], golden(drone, "multispec.csv"))


@pytest.mark.parametrize(
    ("name", "cwsi", "limits"),
    [
        (
            "CWSI_refs",
            {"cwsi": "references", "wet_temperature": 28, "dry_temperature": 45},
            (28, 45),
        ),
        ("CWSI_stat", {"cwsi": "statistical"}, (27.501086120605493, 38.10257507324222)),
    ],
)
def test_thermal(drone, name, cwsi, limits):
    folder = drone / "thermal"
    files = pl.DataFrame(
        {"image": ["trad_kelvin.tif", "cover_fraction.tif"], "role": ["measure", "mask"]}
    )
    table = traits(
        folder,
        folder / "zones.geojson",
        image_table=files,
        unit="kelvin",
        air_temperature=26.03,
        **cwsi,
    )["table"]
    expected = golden(drone, "thermal.csv").filter(pl.col("index").is_in(["T_C", "dT", name]))
    assert_matches(table, expected, {name: "CWSI"})
    assert (table["Twet"][0], table["Tdry"][0]) == pytest.approx(limits, rel=1e-12)
    assert table["canopy_temperature"].equals(table["T_C_vegetation_mean"])


def test_height(drone):
    folder, expected = drone / "soy_dsm", golden(drone, "soy_height.csv")
    files = pl.DataFrame(
        {"image": ["soy_ortho", "soy_dsm", "soy_dtm"], "role": ["measure", "surface", "terrain"]}
    )
    inputs = {"plot_id": "plot_id", "image_table": files, "level_heights": False}
    table = traits(folder, folder / "plots.geojson", **inputs)["table"]
    assert table["plot"].equals(expected["plot"])
    assert table["height_all_n"].equals(expected["n"])
    for name in ("mean", "median", "std", "p95"):
        np.testing.assert_allclose(table[f"height_all_{name}"], expected[name], rtol=1e-6)
    # The mask comes from the colour image, on its slightly different grid.
    assert (table["height_vegetation_median"] > 2 * table["height_all_median"]).sum() >= 10


def test_texture(drone):
    folder, expected = drone / "lamberton", golden(drone, "lamberton_glcm.csv")
    table = traits(
        folder / "20180829.tif",
        folder / "plots.geojson",
        plot_id="MN_Plot__",
        indices=[],
        texture=True,
    )["table"]
    unseen = table.filter(pl.col("n_valid") == 0)
    assert set(unseen.select("texture_pairs", "texture_contr").rows()) == {(0, None)}
    table = expected.join(table, on="plot")
    assert table.height == 40
    assert table["texture_pairs"].equals(table["n_pairs"])
    same = {
        "contr": "contrast",
        "dissi": "dissimilarity",
        "homop": "homogeneity",
        "energ": "ASM",
        "corrm": "correlation",
    }
    for ours, theirs in same.items():
        np.testing.assert_allclose(table[f"texture_{ours}"], table[theirs], rtol=1e-6)
    np.testing.assert_allclose(table["texture_entro"] * math.log(2), table["entropy"], rtol=1e-6)


def test_correlations_with_maturity(drone):
    folder = drone / "lamberton"
    found = traits(
        folder,
        folder / "plots.geojson",
        ["correlations"],
        plot_id="MN_Plot__",
        indices=COLOUR,
        field_table=folder / "field_table.csv",
        field_plot="MNPlot",
        field_trait="Mat_Date_Ground",
    )["correlations"]
    ours = {(flight, trait): (n, r) for flight, _, trait, n, r in found.rows()}
    for want in golden(drone, "lamberton_maturity_pearson.csv").to_dicts():
        for statistic in ("mean", "median"):
            if (r := want[f"r_{statistic}"]) is not None:
                trait = f"{want['index']}_all_{statistic}"
                assert ours[want["image"], trait] == (want["n"], pytest.approx(r, rel=1e-6))


def test_default_cover_is_near_the_wheat_masks(reference_data):
    images = sorted((reference_data / "canopy/images").glob("ews_*"))
    masks = [
        np.asarray(Image.open(reference_data / "canopy/masks" / i.name).convert("L"))
        for i in images
    ]
    cover = traits(images, indices=[])["table"]["cover"].to_numpy()
    assert len(cover) == 8
    assert np.abs(cover - [np.mean(mask > 0) for mask in masks]).mean() < 0.05


def test_default_cover_follows_a_season_from_closed_canopy_to_none(drone):
    folder = drone / "lamberton"
    table = traits(folder, folder / "plots.geojson", plot_id="MN_Plot__", indices=[])["table"]
    cover = dict(table.group_by("flight").agg(pl.col("cover").mean()).rows())
    assert table.filter(flight="20180815")["total_cover"].mean() > 0.75
    assert sorted(cover.values(), reverse=True) == [cover[flight] for flight in sorted(cover)]
    assert cover["20180917"] < 0.005


def test_the_forage_table_from_its_own_colours(reference_data):
    dataset = reference_data / "forage/forage_grasses_PhenotypingData.csv"
    found = cropline.run(
        "table-indices", dataset=dataset, variant="deswaef2021", suffix="_new", outputs=["table"]
    )
    table = found["table"]
    assert len(found["summary"]["columns"]) == 35
    theirs = {"GR_ratio": "GR_Rat", "G_minus_R": "G_R", "G_minus_B": "G_B", "H": "Hue_val"}
    theirs |= {
        name: f"{name[0]}_val"
        for name in ("S", "V", "I", "L_star", "a_star", "b_star", "u_star", "v_star")
    }
    column = {name: table[name].to_numpy() for name in table.columns}
    room = {name: 0.02 for name in theirs if name.endswith("_star")}
    for first, second, product, ratio in (("a", "b", "ab", "NDLab"), ("u", "v", "uv", "NDLuv")):
        x, y = column[f"{first}_val"], column[f"{second}_val"]
        room[product] = 0.02 * (abs(x) + abs(y) + 0.02)
        room[ratio] = 0.04 * (abs(y) + abs(1 - x)) / (1 - x + y) ** 2
    # The table's R, G and B are rounded to 1e-8, which a denominator near 0 magnifies.
    room["WI"] = 1e-7 * (1 + abs(column["WI"])) / abs(column["R"] - column["G"])
    for new in found["summary"]["columns"]:
        name = new.removesuffix("_new")
        gap = abs(column[new] - column[theirs.get(name, name)])
        assert (gap <= room.get(name, 0) + 1e-6).all(), (name, gap.max())
