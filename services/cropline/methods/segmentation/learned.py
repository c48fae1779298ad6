"""A trained segmenter: a small neural network over each pixel's features."""

from dataclasses import dataclass

import numpy as np

from cropline.errors import BadInput
from cropline.methods.segmentation.features import PixelFeatures
from cropline.methods.segmentation.names import ImageKind
from cropline.methods.segmentation.photo import Photo

BLOCK = 4096  # pixels whose activations stay in the cache


@dataclass(frozen=True)
class Segmenter:
    layers: list[tuple[np.ndarray, np.ndarray]]  # float32 weights (out, in) and biases (out,)
    kinds: list[ImageKind]  # of the images that it was trained on

    def find_plant(self, photo: Photo) -> np.ndarray:
        # A seedling on white looks grey, so only a single channel rules out a colour model.
        if photo.kind not in self.kinds and (photo.pixels.ndim == 2 or not photo.looks_grey):
            raise BadInput(
                f"The image is {photo.kind}, and the model was trained on {self.kinds[0]} images. "
                "Train a model on images like this one."
            )
        features, mask = PixelFeatures.of(photo), np.empty(photo.shape, bool)
        for tile in features.tiles():
            pixels = features.at(tile)
            blocks = [pixels[:, i : i + BLOCK] for i in range(0, pixels.shape[1], BLOCK)]
            logits = np.concatenate([self._logits(block) for block in blocks])
            mask[tile] = logits.reshape(mask[tile].shape) > 0
        return photo.only_valid(mask)

    def _logits(self, values: np.ndarray) -> np.ndarray:
        for depth, (weights, biases) in enumerate(self.layers):
            if depth:
                np.maximum(values, 0, out=values)
            values = weights @ values
            values += biases[:, None]
        return values[0]
