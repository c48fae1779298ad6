"""The processes that take photographs of plants."""

from collections import deque
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks import peer_imaging as peers
from benchmarks.case import Case, Rival, Size
from cropline.files import LocalFile
from cropline.formats.images import encode_jpeg, read_image
from cropline.formats.png import encode_png
from cropline_cli.examples import growth
from cropline_cli.examples.canopy import fluorescence, leaves

DISTINCT = 3  # images of a batch; the rest are links to them
SCRIPT = "OpenCV and scikit-image"


def field(rng, shape):
    """Generated plants over rough soil, and their mask."""
    height, width = shape
    rows = [
        np.hstack([leaves(rng, (height // 4 + 1, width // 5 + 1)) for _ in range(5)])
        for _ in range(4)
    ]
    mask = np.vstack(rows)[:height, :width, None]
    shade = cv2.resize(rng.uniform(0.6, 1.3, (height // 6, width // 6)), (width, height))[..., None]
    pixels = np.where(mask, [70, 130, 50], [115, 100, 85]) * shade + rng.normal(0, 3, (*shape, 3))
    return pixels.clip(0, 255).astype(np.uint8), mask[..., 0]


def cabinet(rng, zoom):
    """A generated side view with a camera's blur and noise, and its mask."""
    drawn = growth.photograph(growth.grow("jointing", rng), 0, zoom)[..., ::-1]
    pixels = cv2.GaussianBlur(drawn, (3, 3), 0) + rng.normal(0, 1.5, drawn.shape)
    return pixels.clip(0, 255).astype(np.uint8), drawn[..., 2] < 200


def linked(folder: Path, sources: list[Path], count: int):
    folder.mkdir()
    paths = [folder / f"{index:04d}{sources[0].suffix}" for index in range(count)]
    for index, path in enumerate(paths):
        path.hardlink_to(sources[index % len(sources)])
    return paths


def batch(folder: Path, size: Size, counts: tuple[int, int], draw, suffix: str):
    """The size in words, the images and their masks, for a small and a usual count."""
    small, usual = counts
    count = {"small": small, "usual": usual, "other": 4 * usual, "large": 10 * usual}[size]
    rng, encode = np.random.default_rng(41), {".jpg": encode_jpeg, ".png": encode_png}[suffix]
    sources = [(folder / f"image{k}{suffix}", folder / f"mask{k}.png") for k in range(DISTINCT)]
    for image, mask in sources:
        pixels, plant = draw(rng)
        if size == "other":  # many small pictures
            pixels = cv2.resize(pixels, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
            plant = cv2.resize(plant * np.uint8(255), pixels.shape[1::-1]) > 127
        image.write_bytes(encode(pixels))
        mask.write_bytes(encode_png(plant))
    images, masks = (
        linked(folder / name, paths, count)
        for name, paths in zip(("images", "masks"), zip(*sources, strict=True), strict=True)
    )
    return f"{count:,} {suffix[1:].upper()}s of {plant.shape[1]} × {plant.shape[0]}", images, masks


def for_each(name: str, work, *files: list[Path], most: int = 60) -> Rival:
    each = list(zip(*files, strict=True))
    return Rival(name, partial(peers.for_each, work, each[:most]), share=min(most / len(each), 1))


def decoding(*files: list[Path]) -> Rival:
    share = min(60 / len(files[0]), 1)
    paths = [path for each in files for path in each[:60]]
    return Rival("our own decoding", partial(decode_all, paths, decode), share=share)


def decode(path):
    return read_image(LocalFile(path))


def decode_all(paths, decoder):
    # Holding the last image stops its memory going back to the system, which would slow the floor.
    deque(map(decoder, paths), maxlen=1)


def canopy_texture(folder: Path, size: Size) -> Case:
    about, images, _ = batch(folder, size, (4, 16), partial(field, shape=(1200, 1600)), ".jpg")
    peer = for_each(SCRIPT, peers.texture_of, images)
    return Case(about, {"images": folder / "images"}, peer, decoding(images))


def segment(folder: Path, size: Size) -> Case:
    about, images, masks = batch(folder, size, (4, 12), partial(field, shape=(960, 1280)), ".png")
    inputs = {"images": folder / "images", "reference_masks": folder / "masks"}
    peer = for_each("OpenCV", peers.iou_of, images, masks)
    return Case(about, inputs, peer, decoding(images, masks), ("table", "masks"))


def plant_traits(folder: Path, size: Size) -> Case:
    about, images, _ = batch(folder, size, (4, 16), partial(cabinet, zoom=3.5), ".jpg")
    peer = for_each(SCRIPT, peers.plant_traits_of, images, most=20)
    return Case(about, {"images": folder / "images"}, peer, decoding(images))


def threshold_curve(folder: Path, size: Size) -> Case:
    about, images, masks = batch(
        folder, size, (6, 60), partial(fluorescence, shape=(768, 1024)), ".png"
    )
    inputs = {"images": folder / "images", "reference_masks": folder / "masks"}
    share = min(120 / len(images), 1)
    peer = Rival(
        "OpenCV and NumPy", partial(peers.fit_curve, images[:120], masks[:120]), share=share
    )
    return Case(about, inputs, peer, decoding(images, masks))


def segmenter_model(folder: Path, size: Size) -> Case:
    """Training takes a fixed number of pixels, so even a small job is several seconds."""
    about, images, masks = batch(folder, size, (2, 6), partial(field, shape=(360, 480)), ".jpg")
    inputs = {"images": folder / "images", "reference_masks": folder / "masks"}
    trainings = min(len(images), 5) + 1
    call = partial(peers.train_fold, images, masks, len(images) // trainings or 1)
    peer = Rival("scikit-image and boosted trees", call, share=1 / trainings)
    return Case(about, inputs, peer, compared=("table", "model"))


CASES = {
    "canopy-texture": canopy_texture,
    "segment": segment,
    "plant-traits": plant_traits,
    "threshold-curve": threshold_curve,
    "segmenter-model": segmenter_model,
}
