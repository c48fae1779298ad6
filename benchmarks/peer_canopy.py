"""From a file to the 23 texture traits as a user would script it, without Cropline.

`python peer_canopy.py RECIPE FILE...` prints each file's CPU-seconds, cover and traits as JSON.
"""

import json
import sys
import time

import numpy as np
from skimage.feature import graycomatrix

LEVELS = 8


def traits_of(p, legacy=False):
    """Straight from the definitions, for one normalised matrix."""
    n = len(p)
    i, j = np.indices(p.shape) + 1

    def mean(term):
        return (p * term).sum()

    def entropy(shares):
        shares = shares[shares > 0]
        return -(shares * (np.log if legacy else np.log2)(shares)).sum()

    mx, my, gap = mean(i), mean(j), abs(i - j)
    spread = np.sqrt(mean((i - mx) ** 2) * mean((j - my) ** 2))
    correlation = mean((i - mx) * (j - my)) / spread if spread > 1e-12 else 1
    hx, hy = entropy(p.sum(axis=1)), entropy(p.sum(axis=0))
    information = max(hx + hy - entropy(p), 0)
    senth = entropy(np.bincount((i + j).ravel(), p.ravel()))
    return [
        *(mean(i * j), mean(gap**2), correlation, correlation),
        *(mean((i + j - mx - my) ** 4), mean((i + j - mx - my) ** 3), mean(gap), mean(p)),
        *(entropy(p), mean(1 / (1 + gap)), mean(1 / (1 + gap**2)), p.max()),
        *(mean((i - (1 / n**2 if legacy else mx)) ** 2), mx + my),
        *(mean((i + j - (senth if legacy else mx + my)) ** 2), senth),
        mean((gap - (0 if legacy else mean(gap))) ** 2),
        entropy(np.bincount(gap.ravel(), p.ravel())),
        -information / max(hx, hy) if max(hx, hy) > 1e-12 else 0,
        np.sqrt(1 - np.exp(-2 * information)),
        *(mean(1 / (1 + gap)), mean(1 / (1 + gap / n)), mean(1 / (1 + gap**2 / n**2))),
    ]


def texture(grey, mask):
    levels = (grey // ((np.iinfo(grey.dtype).max + 1) // LEVELS)).astype(np.uint8) + 1
    counts = graycomatrix(levels * mask, [1], np.arange(4) * np.pi / 4, LEVELS + 1, symmetric=True)
    matrices = np.moveaxis(counts[1:, 1:, 0], -1, 0)
    return np.mean([traits_of(matrix / matrix.sum()) for matrix in matrices], axis=0)


def with_kmeans(path):
    from skimage import color, io, morphology
    from sklearn.cluster import KMeans

    grey = signal = io.imread(path)
    if grey.ndim == 3:
        signal = np.maximum(-color.rgb2lab(grey)[..., 1].round(), 0)
        grey = (grey @ [0.299, 0.587, 0.114]).round().astype(np.uint8)
    kmeans = KMeans(2, max_iter=20, n_init=1, random_state=0).fit(signal.reshape(-1, 1))
    mask = (kmeans.labels_ == kmeans.cluster_centers_.argmax()).reshape(grey.shape)
    return grey, morphology.remove_small_objects(mask, max_size=49, connectivity=2)


def with_plantcv(path):
    from plantcv import plantcv as pcv

    image = pcv.readimage(path)[0]
    if image.ndim == 3:
        grey, mask = pcv.rgb2gray(image), pcv.threshold.otsu(pcv.rgb2gray_lab(image, "a"), "dark")
    else:
        grey, mask = image, pcv.threshold.otsu((image >> 8 * (image.itemsize - 1)).astype(np.uint8))
    return grey, pcv.fill(mask, 50) > 0


def with_opencv(path):
    """The quickest recipe that we know: Otsu's threshold on a*, or on grey."""
    import cv2

    grey = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    if grey.ndim == 3:
        signal = ~cv2.extractChannel(cv2.cvtColor(grey, cv2.COLOR_BGR2Lab), 1)
        grey = cv2.cvtColor(grey, cv2.COLOR_BGR2GRAY)
    else:
        signal = grey
    mask = cv2.threshold(signal, 0, 1, cv2.THRESH_OTSU)[1].astype(np.uint8)
    _, pieces, sizes, _ = cv2.connectedComponentsWithStats(mask)
    return grey, np.r_[False, sizes[1:, cv2.CC_STAT_AREA] >= 50][pieces]


def main(recipe, *paths):
    results = []
    for path in paths:
        timings = []
        for _ in range(5):
            start = time.process_time()
            grey, mask = {"kmeans": with_kmeans, "plantcv": with_plantcv}[recipe](path)
            traits = texture(grey, mask)
            timings.append(time.process_time() - start)
        results.append({"seconds": min(timings), "cover": mask.mean(), "traits": traits.tolist()})
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
