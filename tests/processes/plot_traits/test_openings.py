"""Each report opens with two or three sentences, however much or little was measured."""

import numpy as np
import polars as pl

import cropline
from tests.support.generated.rasters import LEAF, SOIL, box, colours, traits, write_raster
from tests.support.reports import opens_briefly


def test_plot_traits(tmp_path):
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
    opening = " ".join(everything["summary"]["findings"])
    assert all(part in opening for part in ("off the image", "cover", "CWSI", "yield follows"))
    assert opens_briefly(everything)
    assert opens_briefly(traits([rgb], vegetation="none"))


def test_the_small_processes():
    table = pl.DataFrame({"plot": ["a"], "R": [10], "G": [20], "B": [5]})
    square = [[0, 0], [9, 0], [9, 9], [0, 9]]
    for process, inputs in {
        "table-indices": {"dataset": table, "indices": ["GCC"]},
        "join-tables": {"left": table, "right": table, "on": "plot"},
        "plot-grid": {"corners": square, "crs": "pixels", "rows": 1, "columns": 1},
    }.items():
        assert opens_briefly(cropline.run(process, outputs=["table"], **inputs))
