"""Generated fluorescence images of wheat, watered and under drought, with their true masks.

Nothing here was observed. Drought dims the leaves a little and makes them patchy.
"""

from pathlib import Path

import cv2
import numpy as np
import polars as pl

from cropline.formats.png import encode_png
from cropline_cli.examples.trays import tray

TREATMENTS = {"control": 0.0, "drought": 1.0}


def write_example(folder: Path, plants: int = 12, views: int = 2, seed: int = 0) -> Path:
    """Write images/, masks/ and image_table.csv, for `plants` of each treatment.

    Also write generated_tray.png, a colour picture of a tray with one empty pot.
    """
    rng, rows = np.random.default_rng(seed), []
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for treatment, drought in TREATMENTS.items():
        for number in range(1, plants + 1):
            plant, stress = f"{treatment}_{number:02d}", drought + rng.normal(0, 0.3)
            for view in range(1, views + 1):
                name = f"generated_{plant}_view{view}.png"
                pixels, mask = fluorescence(rng, stress)
                (folder / "images" / name).write_bytes(encode_png(pixels))
                (folder / "masks" / name).write_bytes(encode_png(mask))
                rows.append({"image": name, "plant": plant, "treatment": treatment})
    pl.DataFrame(rows).write_csv(folder / "image_table.csv")
    pixels, _ = tray(seed, (3, 5), radius=46, empty=[(1, 2)], purple=[(3, 4)])
    (folder / "generated_tray.png").write_bytes(encode_png(pixels))
    return folder


def fluorescence(
    rng: np.random.Generator, stress: float = 0, shape: tuple[int, int] = (260, 348)
) -> tuple[np.ndarray, np.ndarray]:
    """A 16-bit side view, and its mask."""
    mask = leaves(rng, shape)
    scale = shape[0] / 260
    glow = 0.62 - 0.06 * stress + 0.07 * _blotches(rng, shape, 14 * scale)
    glow += 0.04 * np.exp(0.7 * stress) * _blotches(rng, shape, 1.5 * scale)
    light = cv2.GaussianBlur(glow * mask, (0, 0), 0.5) + rng.gamma(2, 0.003, shape)
    return (np.clip(light, 0, 1) * 16383).astype(np.uint16) * np.uint16(4), mask  # a 14-bit camera


def leaves(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    """Arching leaves that rise from one crown."""
    height, width = shape
    canvas, along = np.zeros(shape, np.uint8), np.linspace(0, 1, 40)
    for lean in np.linspace(-1, 1, 7) + rng.normal(0, 0.1, 7):
        rise = rng.uniform(0.6, 0.9) * height
        x = width * (0.5 + 0.38 * lean * along**1.6)
        y = 0.95 * height - rise * (along * (1 + 0.5 * abs(lean)) - 0.9 * abs(lean) * along**2.5)
        half = height * rng.uniform(0.016, 0.026) * np.sin(np.pi * (0.1 + 0.89 * along)) ** 0.6
        normal = np.c_[np.gradient(y), -np.gradient(x)]
        side = half[:, None] * normal / np.linalg.norm(normal, axis=1, keepdims=True)
        outline = np.r_[np.c_[x, y] + side, (np.c_[x, y] - side)[::-1]]
        cv2.fillPoly(canvas, [outline.round().astype(np.int32)], (1,))
    return canvas.view(bool)


def _blotches(rng: np.random.Generator, shape: tuple[int, int], size: float) -> np.ndarray:
    coarse = rng.standard_normal((int(shape[0] / size / 2) + 2, int(shape[1] / size / 2) + 2))
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
