"""The findings that open the report, however much or little was measured."""

import re

import numpy as np
import polars as pl

from tests.support.generated.rasters import LEAF, SOIL, box, colours, traits, write_raster


def test_the_findings_name_the_flags_the_main_traits_and_the_best_correlation(tmp_path):
    rgb = write_raster(tmp_path / "rgb.tif", colours(LEAF, SOIL, LEAF))
    heat = write_raster(tmp_path / "heat.tif", np.linspace(20, 40, 300).reshape(10, 30))
    plots = {str(n): box(10 * n, 0, 10 * n + 10, 10) for n in range(4)}
    files = {"image": ["rgb.tif", "heat.tif"], "sensor": ["rgb", "ir"], "unit": [None, "celsius"]}
    everything = traits(
        [rgb, heat],
        plots,
        image_table=pl.DataFrame(files | {"flight": "one"}),
        cwsi="statistical",
        field_table=pl.DataFrame({"plot": list(plots), "yield": [5.0, 1.0, 4.0, 2.0]}),
        field_trait="yield",
    )
    measured, levels, correlation = everything["summary"]["findings"]
    # Both sensors miss the fourth plot, and it is counted once.
    assert measured == (
        "3 of 4 plots were measured on the flight "
        "(rows to check, by the column 'flags': 1 off the image)."
    )
    assert levels == (
        "Green cover averaged 67%, from 0% to 100%; canopy temperature averaged 30.0 °C, from "
        "29.3 °C to 30.7 °C; water stress (CWSI) averaged 0.50, from 0.47 to 0.53."
    )
    # On three plots of two colours, many traits tie for the best.
    assert re.fullmatch(
        r"yield follows \w+ on one most closely \(r = -?0\.97, 3 plots\), but that is the best of "
        r"\d+ comparisons, so confirm it on other plots\.",
        correlation,
    )


def test_the_findings_of_an_image_with_no_plots_and_no_cover(tmp_path):
    rgb = write_raster(tmp_path / "rgb.tif", colours(LEAF, SOIL, LEAF))
    assert traits([rgb], vegetation="none")["summary"]["findings"] == [
        "1 of 1 images were measured, each as one plot.",
        "The table has the statistics of each.",
    ]
