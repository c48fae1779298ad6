"""A trained segmenter as a stored model."""

from typing import Annotated

import numpy as np
from pydantic import Field

from cropline.formats.models import StoredModel
from cropline.methods.model_meta import Meta
from cropline.methods.segmentation import features
from cropline.methods.segmentation.learned import Segmenter
from cropline.methods.segmentation.names import SEGMENTER_KIND, ImageKind


class SegmenterMeta(Meta):
    features: int
    hidden: list[Annotated[int, Field(ge=1, le=256)]] = Field(max_length=4)
    kinds: list[ImageKind] = Field(min_length=1, max_length=2)
    validation: dict[str, float | None]


def store_segmenter(segmenter: Segmenter, validation: dict[str, float | None]) -> StoredModel:
    meta = SegmenterMeta(
        features=features.VERSION,
        hidden=[len(biases) for _, biases in segmenter.layers[:-1]],
        kinds=segmenter.kinds,
        validation=validation,
    )
    arrays: dict[str, np.ndarray] = {}
    for depth, (weights, biases) in enumerate(segmenter.layers):
        arrays |= {f"weights_{depth}": weights, f"biases_{depth}": biases}
    return StoredModel(SEGMENTER_KIND, meta.model_dump(), arrays)


def load_segmenter(stored: StoredModel) -> Segmenter:
    meta = stored.checked_meta(SEGMENTER_KIND, SegmenterMeta)
    stored.require(meta.features == features.VERSION, "its features are another release's")
    widths = [features.N_FEATURES, *meta.hidden, 1]
    layers = [
        (
            stored.array(f"weights_{depth}", (width, widths[depth]), np.float32),
            stored.array(f"biases_{depth}", (width,), np.float32),
        )
        for depth, width in enumerate(widths[1:])
    ]
    return Segmenter(layers, meta.kinds)
