"""How a sensor tells vegetation from soil: by the caller's rule, or by its own flight's soil."""

from dataclasses import dataclass, replace

import numpy as np

from cropline.methods.indices.bands import Band
from cropline.methods.indices.catalogue import Variant
from cropline.methods.indices.choosing import AvailableBands
from cropline.methods.indices.program import compile_formulas
from cropline.methods.plots.cells import CellMap
from cropline.methods.plots.rasters import Window
from cropline.methods.plots.vegetation_rules import (
    ThresholdRule,
    parse_rule,
    parse_soil_rule,
    rule_for,
)
from cropline.methods.soil.fitting import fit_soil
from cropline.methods.soil.ndvi import ndvi_threshold
from cropline.methods.soil.rule import BROWN, GREEN, SENESCENT, VIVID, SoilRule

UNKNOWN = VIVID + 1  # one more class of pixel, about which the rule or mask says nothing
COLOURS = ("red", "green", "blue")
AUTO = "soil"  # the method's name in the record of a flight


@dataclass(frozen=True)
class Shade:
    depth: CellMap  # from 0 in the sun to 1 under a cloud
    tint: np.ndarray  # what full shade adds to the logarithm of red, green and blue

    def removed(self, colours: np.ndarray, window: Window, step: int) -> np.ndarray:
        """(3, pixels) of a window, as they would be in the sun but for their brightness."""
        depth = self.depth.at(window, step).clip(0, 1).astype(np.float32).ravel()
        return colours * np.exp(np.outer(-self.tint.astype(np.float32), depth))


@dataclass(frozen=True)
class Classifier:
    """A flight's rule for vegetation, with what is known about how far it can be trusted."""

    rule: ThresholdRule | SoilRule | None  # None if the flight gives nothing to fit one to
    method: str
    doubt: str | None = None  # why there is no rule
    ripening: bool = False  # brown plants are about, which may look like the soil
    on_straw: bool = False  # what was taken as the soil may itself be a ripe crop
    shade: Shade | None = None

    def __str__(self) -> str:
        """The rule, in the form that the option `vegetation` takes."""
        if isinstance(rule := self.rule, SoilRule):
            numbers = (rule.red, rule.green, rule.blue, rule.margin, rule.yellow)
            return f"soil({', '.join(f'{number:g}' for number in numbers)})"
        return str(rule or "")

    @property
    def needs(self) -> str:
        """A formula that can be computed wherever the rule can."""
        if isinstance(self.rule, SoilRule):
            return "a_star"
        return self.rule.needs if self.rule else "1"

    @property
    def sees_senescence(self) -> bool:
        return isinstance(self.rule, SoilRule)

    def classify(
        self,
        stored: np.ndarray,
        bands: tuple[Band, ...],
        variant: Variant,
        window: Window,
        step: int,
    ) -> np.ndarray:
        """The class of each pixel. A threshold gives SOIL or GREEN, and a soil rule any class."""
        if self.rule is None:
            return np.full(stored.shape[1], UNKNOWN, np.uint8)
        if isinstance(self.rule, ThresholdRule):
            passed = compile_formulas((self.rule.formula,), bands, variant).run(stored)[0] > 0
            return passed * np.uint8(GREEN)
        rows = [[band.role for band in bands].index(role) for role in COLOURS]
        conversions = {(bands[row].scale, bands[row].offset) for row in rows}
        scale = bands[rows[0]].scale
        if not self.shade and conversions == {(scale, 0)}:
            red, green, blue = (stored[row] for row in rows)
            return self.rule.classify(red, green, blue, scale)
        colours = compile_formulas(("R", "G", "B"), bands).run(stored)
        if self.shade:
            colours = self.shade.removed(colours, window, step)
        return self.rule.classify(*colours)


def choose_classifier(
    text: str,
    available: AvailableBands,
    bands: tuple[Band, ...],
    variant: Variant,
    sample: np.ndarray,
) -> Classifier | None:
    """The classifier that the option `vegetation` asks for; None if these bands have none.

    `sample` is valid (bands, pixels) from all over the image. It is taken without regard to the
    plots, so that no plot's cover depends on another's outline.
    """

    def values(*formulas: str) -> np.ndarray:
        return compile_formulas(formulas, bands, variant).run(sample)

    has_colour = not available.why_unavailable("a_star")
    if numbers := parse_soil_rule(text):
        given = Classifier(SoilRule(*numbers), "fixed")
        return _with_ripening(given, values("R", "G", "B")) if has_colour else given
    if text != "auto":
        rule = rule_for(text, available)
        if rule and rule.method != "fixed" and not available.why_unavailable(rule.needs):
            rule = rule.spanning(values(rule.needs)[0])
        return Classifier(rule, rule.method) if rule else None
    if not available.why_unavailable("NDVI"):
        return _by_ndvi(values("NDVI")[0], calibrated=available.units == "reflectance")
    return fitted_to_colours(values("R", "G", "B")) if has_colour else None


def fitted_to_colours(colours: np.ndarray) -> Classifier:
    """The soil rule for a sample of colours, which are (3, pixels) from 0 to 255."""
    if not colours.size:
        return Classifier(None, AUTO, "it has no valid pixel to learn the soil from")
    fit = fit_soil(colours)
    if fit.doubt:
        return Classifier(None, AUTO, fit.doubt)
    classifier = Classifier(replace(fit.rule, vivid=np.inf), AUTO, on_straw=fit.like_straw)
    return _with_ripening(classifier, colours)


def _with_ripening(classifier: Classifier, colours: np.ndarray) -> Classifier:
    assert isinstance(classifier.rule, SoilRule)
    counts = np.bincount(classifier.rule.classify(*colours), minlength=UNKNOWN)
    turning = counts[BROWN] + counts[SENESCENT]
    return replace(classifier, ripening=bool(turning > max(0.02 * counts.sum(), counts[GREEN] / 2)))


def _by_ndvi(ndvi: np.ndarray, *, calibrated: bool) -> Classifier:
    threshold = ndvi_threshold(ndvi, calibrated=calibrated)
    if threshold is not None:
        return Classifier(parse_rule(f"NDVI > {round(threshold, 3):g}"), AUTO)
    doubt = (
        "its bands are not calibrated, and show no surface that is clearly greener than another; "
        "give 'scale' if they are reflectance"
    )
    return Classifier(None, AUTO, doubt)
