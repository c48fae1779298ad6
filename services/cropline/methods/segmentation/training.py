"""Train a segmenter from a few images and their masks."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cropline.errors import BadInput
from cropline.methods.segmentation.features import N_ABSOLUTE, PixelFeatures
from cropline.methods.segmentation.learned import Segmenter
from cropline.methods.segmentation.names import ImageKind
from cropline.methods.segmentation.photo import Photo

TOTAL_PIXELS = 160_000  # sampled from all the images together
TOTAL_VIEWS = 96  # of all the images together, in other light and at other scales
MOST_VIEWS = 12  # of one image
TILES_PER_VIEW = 4
HIDDEN = (48, 24)
BATCH = 1024
PENALTY = 2.0  # scikit-learn divides it by the batch's size
ROUNDS = 5
NEAR = np.ones((31, 31), np.uint8)


@dataclass(frozen=True)
class TrainingPixels:
    features: np.ndarray  # pixels by features
    plant: np.ndarray
    kind: ImageKind


def views_of_each(n_images: int) -> int:
    return min(max(TOTAL_VIEWS // n_images, 2), MOST_VIEWS)


def sample_pixels(
    photo: Photo, reference: np.ndarray, n_images: int, rng: np.random.Generator
) -> TrainingPixels:
    """Draw one image's share of the training pixels, from it and from copies in other light.

    Parameters
    ----------
    photo : The image.
    reference : Its correct mask, True on the plant.
    n_images : How many images are sampled in all. Together they give about 160,000 pixels.
    rng : The source of the random choices.

    Returns
    -------
    The features of the drawn pixels and whether each is plant, for `train`.
    """
    views = views_of_each(n_images)
    each = max(TOTAL_PIXELS // (n_images * views), 16)
    parts = _sample(photo, reference, each, rng)
    for _ in range(views - 1):
        parts += _sample(*_altered(photo, reference, rng), each, rng)
    features, plant = zip(*parts, strict=True)
    return TrainingPixels(np.concatenate(features), np.concatenate(plant), photo.kind)


def has_both_classes(examples: Sequence[TrainingPixels]) -> bool:
    return any(e.plant.any() for e in examples) and not all(e.plant.all() for e in examples)


def require_both_classes(examples: Sequence[TrainingPixels]) -> None:
    if not has_both_classes(examples):
        raise BadInput(
            "The masks show no plant, or nothing else, so there is nothing to tell apart. "
            "Give masks with the plant white and the ground black."
        )


def train(examples: Sequence[TrainingPixels], seed: int = 0) -> Segmenter:
    """Train a small neural network to tell plant from ground, pixel by pixel.

    Parameters
    ----------
    examples : What `sample_pixels` gave for each image. They must hold both plant and ground.
    seed : The seed of the network's start, and of the order in which it sees the pixels.

    Returns
    -------
    A segmenter, to give to `segment` as `model` with the method "model".
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    require_both_classes(examples)
    plant = np.concatenate([part.plant for part in examples])
    features = np.concatenate([part.features for part in examples])
    mean, scale = features.mean(axis=0), features.std(axis=0) + 0.01
    # Absolute colours change with the light. Scaling them down makes the penalty discourage them.
    scale[:N_ABSOLUTE] *= 4
    network = MLPClassifier(
        HIDDEN,
        alpha=PENALTY,
        batch_size=min(BATCH, len(plant)),
        learning_rate_init=0.004,
        max_iter=ROUNDS,
        random_state=seed,
    )
    # Training stops early on purpose: a few images are soon learnt by heart.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit((features - mean) / scale, plant)
    layers = [(w.T.copy(), b) for w, b in zip(network.coefs_, network.intercepts_, strict=True)]
    first = layers[0][0] / scale  # so that the network takes unscaled features
    layers[0] = first, layers[0][1] - first @ mean
    return Segmenter(layers, sorted({part.kind for part in examples}))


def _sample(
    photo: Photo, reference: np.ndarray, count: int, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Half from anywhere and half from near the plant, which may be a speck in a large frame."""
    features = PixelFeatures.of(photo)
    seen = photo.only_valid(np.ones(photo.shape, bool))
    near = cv2.dilate((reference | features.rough).view(np.uint8), NEAR).view(bool) & seen
    tiles = features.tiles()
    draws: dict[int, list[np.ndarray]] = {}
    for region in (seen, near):
        sizes = np.array([np.count_nonzero(region[tile]) for tile in tiles])
        if sizes.any():
            for index in rng.choice(len(tiles), TILES_PER_VIEW, p=sizes / sizes.sum()):
                candidates = np.flatnonzero(region[tiles[index]])
                places = rng.choice(candidates, count // (2 * TILES_PER_VIEW))
                draws.setdefault(index, []).append(places)
    chosen = {index: np.concatenate(places) for index, places in draws.items()}
    return [
        (features.at(tiles[index])[:, places].T, reference[tiles[index]].ravel()[places])
        for index, places in chosen.items()
    ]


def _altered(
    photo: Photo, reference: np.ndarray, rng: np.random.Generator
) -> tuple[Photo, np.ndarray]:
    """The same scene from another distance, in other light, perhaps with a noisier camera."""
    zoom = np.exp(rng.uniform(-0.25, 0.25))
    size = max(round(photo.shape[1] * zoom), 1), max(round(photo.shape[0] * zoom), 1)

    def resized(mask: np.ndarray) -> np.ndarray:
        return cv2.resize(mask.view(np.uint8) * np.uint8(255), size) > 127

    pixels, gain = cv2.resize(photo.pixels, size), np.exp(rng.uniform(-0.6, 0.35))
    if photo.kind == "grey":
        pixels = cv2.addWeighted(pixels, gain, pixels, 0, 0)
    else:
        saturation = np.exp(rng.uniform(-0.35, 0.25))
        mixing = saturation * np.eye(3) + (1 - saturation) / 3
        pixels = cv2.transform(pixels, gain * np.exp(rng.normal(0, 0.03, (3, 1))) * mixing)
        if rng.random() < 0.4:
            grain: np.ndarray = cv2.GaussianBlur(
                rng.standard_normal((256, 256, 3), np.float32), (0, 0), 0.9
            )
            grain *= rng.uniform(0.01, 0.06) * photo.full_scale
            grain = cv2.copyMakeBorder(grain, 0, size[1], 0, size[0], cv2.BORDER_WRAP)
            depth = cv2.CV_8U if pixels.dtype == np.uint8 else cv2.CV_16U
            pixels = cv2.add(pixels, grain[: size[1], : size[0]], dtype=depth)
    valid = None if photo.valid is None else resized(photo.valid)
    return Photo.of(pixels, valid, photo.full_scale), resized(reference)
