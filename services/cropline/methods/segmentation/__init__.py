"""Find the plant in a photograph or a fluorescence image.

Make a `Photo` of the pixels and give it to `segment`. Its default method uses CfitK-means (Gupta et
al. 2022) on grey images, and a small neural network with a colour rule on the others. `overlap`
scores a mask against a correct one. For a set-up in which the default fails, call `sample_pixels`
on each of a few images with correct masks, `train` a segmenter on those, and give it to `segment`.
`fit_curve` follows a background that drifts through a series.
"""

ENTRY_POINTS = (
    "photo.Photo",
    "segment.segment",
    "result.Segmentation",
    "scores.overlap",
    "training.sample_pixels",
    "training.train",
    "curve.fit_curve",
)
