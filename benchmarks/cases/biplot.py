"""Cases for `local-biplot`, `trait-structure` and `growth-model`."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import peer_biplot as peers
from benchmarks.case import Case, Maker, Rival, Size
from cropline.methods.plants.names import DIMENSIONS, RATIOS, SIZES


def _rows(size: Size, small: int, usual: int, other: int) -> int:
    return {"small": small, "usual": usual, "other": other, "large": 10 * usual}[size]


def _traits(rng: np.random.Generator, causes: np.ndarray, count: int) -> dict[str, np.ndarray]:
    """Traits in units of their own that follow a few causes, as indices do: some saturate."""
    mixed = causes @ rng.normal(size=(causes.shape[1], count)) / 2
    mixed[:, ::3] = np.tanh(mixed[:, ::3])
    values = (mixed + rng.normal(4, 0.25, mixed.shape)) * 10.0 ** rng.integers(-1, 3, count)
    return {f"trait_{k:02}": column for k, column in enumerate(values.T, 1)}


def _saved(folder: Path, columns: dict[str, object]) -> Path:
    pl.DataFrame(columns).write_csv(path := folder / "trial.csv", float_precision=5)
    return path


def local_biplot(folder: Path, size: Size) -> Case:
    rng, rows = np.random.default_rng(71), _rows(size, 160, 1600, 400)
    count = 80 if size == "other" else 20
    flight, plot = np.divmod(np.arange(rows), rows // 4)
    causes = rng.normal(size=(rows // 4, 5))[plot] + rng.normal(0, 0.5, (rows, 5))
    score = 5 + causes[:, 0] + np.tanh(causes[:, 1] * flight) + rng.normal(0, 0.5, rows)
    traits = _traits(rng, causes + rng.normal(0, 1.5, (4, 5))[flight], count)
    ids = {"plot": plot, "species": np.array(["fescue", "ryegrass"])[plot % 2], "flight": flight}
    path = _saved(folder, ids | traits | {"score": score})
    inputs = {"features": ["trait_*"], "target": "score", "group": "species", "time": "flight"}
    trees = {"small": 100, "usual": 30, "other": 15, "large": 4}[size]
    call = partial(peers.grid_forests, path, list(traits), "score", "flight", trees)
    peer = Rival("scikit-learn's forests alone", call, share=trees / peers.GRID_TREES)
    return Case(
        f"{rows:,} × {count}", {"dataset": path, **inputs}, peer, compared=("table", "regression")
    )


def trait_structure(folder: Path, size: Size) -> Case:
    rng, rows = np.random.default_rng(72), _rows(size, 120, 6000, 600)
    plant, count = np.arange(rows) // 3, {"small": 10, "other": 120}.get(size, 36)
    causes = rng.normal(size=(rows, 4)) + np.outer(plant % 3, [0.8, 0.3, 0, 0])
    ids = {"plant": plant, "treatment": np.array(["control", "drought", "heat"])[plant % 3]}
    path = _saved(folder, ids | (traits := _traits(rng, causes, count)))
    call = partial(peers.structure_from_file, path, list(traits))
    peer = Rival("SciPy and statsmodels", call)
    inputs = {"dataset": path, "features": ["trait_*"]}
    return Case(f"{rows:,} × {count}", inputs, peer, compared=("table", "correlations"))


def growth_model(folder: Path, size: Size) -> Case:
    rng, rows = np.random.default_rng(73), _rows(size, 90, 300, 600)
    stage, variety = np.arange(rows) % 3, np.arange(rows) // 6
    # Stages that overlap take the classifiers longer to learn.
    bulk = (
        (0.15 if size == "other" else 0.5) * stage
        + rng.normal(0, 0.25, rows)
        + rng.normal(0, 0.15, rows)[variety]
    )

    def trait(level: float, slope: float, noise: float) -> np.ndarray:
        return level * np.exp(slope * bulk + rng.normal(0, noise, rows))

    width, upright, area = trait(420, 0.3, 0.12), trait(600, 0.4, 0.07), trait(4e4, 1, 0.08)
    height = upright * trait(1.08, 0, 0.02)
    ratios = (upright / width, height / width, area / (upright * width))
    traits = dict(zip((*SIZES, *RATIOS), (width, upright, height, area, *ratios), strict=True))
    traits |= {"G_g": trait(13, 0.06, 0.01), "f1": trait(0.2, -0.4, 0.15)}
    traits |= {"PC1": trait(0.08, -0.3, 0.15)}
    traits |= {name: trait(1.6, rng.uniform(0, 0.06), 0.015) for name in DIMENSIONS}
    ids = {"variety": variety, "stage": np.array(["tillering", "booting", "filling"])[stage]}
    weight = trait(45, 1.1, 0.1) * np.array([1, 1.3, 1.5])[stage]
    path = _saved(folder, ids | traits | {"weight": weight})
    call = partial(peers.growth_fold, path, [*SIZES, *RATIOS], list(DIMENSIONS))
    peer = Rival("scikit-learn and statsmodels", call, share=0.1)
    inputs = {"dataset": path, "target": "weight", "stage": "stage"}
    about = f"{rows:,} plants" + (" in stages that overlap" if size == "other" else "")
    return Case(about, inputs, peer, compared=("table", "classifiers", "model"))


CASES: dict[str, Maker] = {
    "local-biplot": local_biplot,
    "trait-structure": trait_structure,
    "growth-model": growth_model,
}
