"""Each process on photographs as a user would script it, without Cropline."""

import cv2
import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.peer_canopy import texture, with_opencv
from benchmarks.plain_plant_traits import plain_traits


def for_each(work, each):
    return [work(*paths) for paths in each]


def texture_of(path):
    return texture(*with_opencv(path))


def iou_of(path, reference):
    mask, truth = with_opencv(path)[1], cv2.imread(str(reference), cv2.IMREAD_GRAYSCALE) > 0
    cv2.imencode(".png", mask * np.uint8(255))
    return np.count_nonzero(mask & truth) / np.count_nonzero(mask | truth)


def plant_traits_of(path):
    grey, mask = with_opencv(path)
    return plain_traits(mask, grey)


def fit_curve(images, masks):
    thresholds = []
    for image, mask in zip(images, masks, strict=True):
        values, plant = (cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in (image, mask))
        found, taken = (
            cv2.calcHist([values], [0], where, [65536], [0, 65536]).ravel()[::-1].cumsum()[::-1]
            for where in (plant, None)
        )
        thresholds.append((found / (found[0] + taken - found)).argmax())
    return np.polyfit(np.arange(len(images)), thresholds, 3)


def train_fold(images, masks, count):
    """One fold: its part of the features, one training on 160,000 pixels, and its predictions."""
    pictures = (cv2.imread(str(path)) for path in images[:count])
    planes = [
        multiscale_basic_features(p, sigma_min=1, sigma_max=8, channel_axis=2) for p in pictures
    ]
    features = np.concatenate([each.reshape(-1, each.shape[2]) for each in planes])
    plant = np.concatenate([cv2.imread(str(path), 0).ravel() > 0 for path in masks[:count]])
    drawn = np.random.default_rng(0).choice(len(plant), 160_000)
    return HistGradientBoostingClassifier().fit(features[drawn], plant[drawn]).predict(features)
