"""Keep this release's models, each with a job and its answer.

Run it as `python -m tests.formats.models.make_kept`.
Every later release must give the same answers, so a folder that exists is never written again.
All data here is generated.
"""

import json
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import polars as pl

import cropline
from cropline.formats.models import StoredModel, write_model
from cropline.runtime import prepare_numerics
from cropline.version import VERSION
from cropline_cli.examples import growth, phenology
from tests.support.generated.seasons import Crop

KEPT = Path(__file__).parent / "kept"
ESTIMATES = ["prediction", "lower", "upper", "mean", "stage", "level", "outside_range"]

# The model; the process that uses it; that job's inputs; the columns of its table to keep.
Case = tuple[StoredModel, str, dict, list[str]]


def run_kept(folder: Path, model=None) -> pl.DataFrame:
    """Run a kept job, with its own model or another."""
    job = json.loads((folder / "job.json").read_text())
    files = {name: folder / file for name, file in job["files"].items()}
    role = "recipe" if job["process"] == "phenology-model" else "model"
    inputs = {role: model or folder / "model.zip", **files, **job["inputs"]}
    return cropline.run(job["process"], outputs=["table"], **inputs)["table"]


def keep(folder: Path, model: StoredModel, process: str, inputs: dict, columns: list[str]) -> None:
    """Frames among the inputs are saved as CSV, and an array as a folder with one PNG."""
    folder.mkdir(parents=True)
    (folder / "model.zip").write_bytes(write_model(model))
    files = {}
    for name, value in inputs.items():
        if isinstance(value, pl.DataFrame):
            value.write_csv(folder / files.setdefault(name, f"{name}.csv"))
        elif isinstance(value, np.ndarray):
            (folder / files.setdefault(name, name)).mkdir()
            cv2.imwrite(str(folder / name / "plant.png"), value)
    plain = {name: value for name, value in inputs.items() if name not in files}
    job = {"process": process, "files": files, "inputs": plain}
    (folder / "job.json").write_text(json.dumps(job, indent=1) + "\n")
    run_kept(folder).select(columns).write_csv(folder / "expected.csv")


def trained(process: str, **inputs) -> StoredModel:
    return cropline.run(process, outputs=["model"], **inputs)["model"]


def plant(seed: int, zoom: float = 1) -> np.ndarray:
    return growth.photograph(growth.grow("jointing", np.random.default_rng(seed)), 0, zoom)


def mask_of(picture: np.ndarray) -> np.ndarray:
    return np.uint8(255) * (picture[..., 0] < 200)


@cache
def weighed_plants() -> pl.DataFrame:
    with tempfile.TemporaryDirectory() as name:
        growth.write_example(folder := Path(name), plants=66, new_plants=0)
        inputs = {"mm_per_pixel": growth.MM_PER_PIXEL, "plant_from_name": "^(.+)_view"}
        made = cropline.run("plant-traits", images=folder / "images", outputs=["plants"], **inputs)
        return made["plants"].join(pl.read_csv(folder / "weights.csv"), on="plant").sort("plant")


def growth_case(classifier: str, reduction: str, *, image: bool = False) -> Case:
    table = weighed_plants()
    options = {"classifier": classifier, "reduction": reduction, "n_levels": 2, "n_folds": 2}
    model = trained(
        "growth-model", dataset=table[:60], target="fresh_weight", stage="stage", **options
    )
    if image:  # with its mask, so that this pins the traits and not the segmentation
        return model, "predict", {"images": plant(1), "masks": mask_of(plant(1))}, ESTIMATES
    new = table[60:].select(*(column["name"] for column in model.meta["columns"]), "stage")
    new = new.with_columns(new["stage"].scatter([0, 1, 2, 3], None))
    return model, "predict", {"dataset": new}, ESTIMATES


def regression_case(algorithm: str) -> Case:
    x = np.random.default_rng(0).uniform(size=(3, 66)).round(3)
    y = x[0] - 2 * x[1] + x[2] if algorithm == "linear" else 1.0 * (np.abs(x[0] - 0.5) < 0.25)
    table = pl.DataFrame({"a": x[0], "b": x[1], "c": x[2], "y": y})
    model = trained("local-biplot", dataset=table[:60], features=["a", "b", "c"], target="y")
    assert model.meta["algorithm"] == algorithm
    return model, "predict", {"dataset": table[60:].drop("y")}, ["prediction", "outside_range"]


def phenology_case(*, daily: bool) -> Case:
    """With `daily`, from weather, which also pins the recipe that the model holds."""
    tables = phenology.example_tables(groves=4, years=1, visits=6)
    weather = tables["weather"].select("site", "date", "tmin", "tmax", "precip")
    made = cropline.run("phenology-features", observations=tables["observations"], weather=weather)
    features = ["gdd", "lat"]
    inputs = {"target": "bbch", "features": features, "recipe": made["recipe"], "method": "forest"}
    model = trained("phenology-model", dataset=made["table"], **inputs)
    new = {"dataset": made["table"].select(model.meta["features"])[:6] * 0.97}
    if daily:
        new = {"weather": weather[:120], "fields": tables["fields"][0]}
    return model, "predict", new, ["prediction", "stage", "outside_range"]


def thermal_time_case() -> Case:
    crop = Crop.grown(0, 5, varieties={"Early": 0.9, "Late": 1.1})
    made = cropline.run("phenology-features", observations=crop.onsets, weather=crop.weather)
    inputs = {"target": "bbch", "recipe": made["recipe"], "method": "thermal-time", "n_trees": 3}
    model = trained("phenology-model", dataset=made["table"], **inputs)
    new = {"weather": crop.weather[:180], "fields": crop.onsets[:1, :2]}
    return model, "predict", new, ["prediction", "stage"]


def curve_case() -> Case:
    days = np.arange(1.0, 11)
    points = pl.DataFrame({"day": days, "threshold": 100 + 9 * days - 0.4 * days**2})
    model = trained("threshold-curve", dataset=points, position="day", degree=2)
    ramp = np.tile(np.arange(256, dtype=np.uint8), (16, 1))
    inputs = {"images": ramp, "image_table": pl.DataFrame({"image": ["plant.png"], "day": [4]})}
    return model, "segment", inputs, ["cover", "floor"]


def segmenter_case() -> Case:
    with tempfile.TemporaryDirectory() as name:
        images, masks = Path(name, "images"), Path(name, "masks")
        for folder, paint in ((images, np.asarray), (masks, mask_of)):
            folder.mkdir()
            for seed in range(3):
                cv2.imwrite(str(folder / f"{seed}.png"), paint(plant(seed, 0.4)))
        model = trained("segmenter-model", images=images, reference_masks=masks, folds=2)
    inputs = {"images": plant(9, 0.4), "reference_masks": mask_of(plant(9, 0.4))}
    return model, "segment", inputs, ["cover", "iou"]


def recipe_case() -> Case:
    tables = phenology.example_tables(groves=4, years=1)
    ratings = tables["observations"].with_columns(sown=pl.date(2022, 3, 1))
    files = {"weather": tables["weather"], "satellite": tables["satellite"]}
    made = cropline.run("phenology-features", observations=ratings, season_start="sown", **files)
    table = made["table"].select("site_season", "site", "bbch", "doy", "days_since_start", "gdd")
    inputs = {"dataset": table, "target": "bbch", "features": ["gdd"], "n_trees": 5}
    return made["recipe"], "phenology-model", inputs, ["fold", "held_out", "n"]


CASES: dict[str, Callable[[], Case]] = {
    "growth-net-image": partial(growth_case, "net", "none", image=True),
    "growth-net": partial(growth_case, "net", "none"),
    "growth-svm-pca": partial(growth_case, "svm", "pca"),
    "growth-knn-lle": partial(growth_case, "knn", "lle"),
    "growth-tree": partial(growth_case, "tree", "none"),
    "regression-linear": partial(regression_case, "linear"),
    "regression-forest": partial(regression_case, "forest"),
    "phenology": partial(phenology_case, daily=False),
    "phenology-weather": partial(phenology_case, daily=True),
    "phenology-thermal-time": thermal_time_case,
    "phenology-recipe": recipe_case,
    "threshold-curve": curve_case,
    "segmenter": segmenter_case,
}


if __name__ == "__main__":
    prepare_numerics()
    for case, make in CASES.items():
        if not (KEPT / VERSION / case).exists():
            keep(KEPT / VERSION / case, *make())
            print(f"Kept {case}")
