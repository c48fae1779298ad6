"""Rules that say which pixels are vegetation. One rule holds for a whole flight."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from cropline.errors import BadInput
from cropline.methods.indices.catalogue import catalogue
from cropline.methods.indices.choosing import AvailableBands
from cropline.methods.indices.graph import Graph

CFIT, OTSU = "cfit-kmeans", "otsu"
KEYWORDS = ("auto", "none", "mask", CFIT, OTSU)
BINS = 1024
SOIL_RULE = re.compile(r"\s*soil\s*\((.*)\)\s*", re.I)


@dataclass(frozen=True)
class ThresholdRule:
    """A strict comparison of two or three formulas, such as `NDVI > 0.5` or `60 < H < 180`."""

    sides: tuple[str, ...]
    sign: str
    method: str = "fixed"  # or how the last side, a threshold, is fitted
    span: tuple[float, float] | None = None  # of the histogram to fit it on, until it is fitted

    def __str__(self) -> str:
        return f" {self.sign} ".join(self.sides)

    @property
    def formula(self) -> str:
        """A formula that is 1 for vegetation, and 0 for the rest."""
        rising = self.sides if self.sign == "<" else self.sides[::-1]
        gaps = [f"({above}) - ({below})" for below, above in pairwise(rising)]
        return "*".join(f"ifpos({gap}, 1, 0)" for gap in gaps)

    @property
    def needs(self) -> str:
        """A formula that can be computed wherever the rule can."""
        return self.formula if self.method == "fixed" else self.sides[0]

    def spanning(self, sample: np.ndarray) -> Self:
        """The rule with the range of its histogram set, from a sample of its index's values."""
        known = sample[~np.isnan(sample)]
        # Not the extremes: a few pixels of a ratio such as VARI are enormous.
        low, high = np.quantile(known, [0.001, 0.999]).tolist() if known.size else (0.0, 0.0)
        margin = (high - low) / 4 or 1.0
        return replace(self, span=(low - margin, high + margin))

    def histogram(self, values: np.ndarray) -> np.ndarray:
        """The counts of values of the first side. They add up over plots."""
        assert self.span
        low, high = self.span
        bins = 0.5 - values if self.method == CFIT else (values - low) * (BINS / (high - low))
        bins = np.clip(bins[~np.isnan(bins)], 0, BINS - 1)
        return np.bincount(bins.astype(np.intp), minlength=BINS)

    def fitted(self, counts: np.ndarray) -> Self:
        """The rule with the threshold that its method finds in this histogram."""
        from cropline.methods.segmentation.histograms import two_means, vegetation_threshold

        assert self.span
        low, high = self.span
        if self.method == CFIT:  # on the green signal, which is -a* rounded
            threshold = 0.5 - vegetation_threshold(counts)
        elif cut := two_means(counts):
            last_below = np.flatnonzero(counts[: cut.threshold])[-1]
            threshold = low + (last_below + 1 + cut.threshold) / 2 * (high - low) / BINS
        else:
            raise BadInput(f"{self.sides[0]} has only one value, so Otsu's method has no answer.")
        return replace(self, sides=(self.sides[0], f"{threshold:.6g}"), span=None)


def parse_rule(text: str) -> ThresholdRule:
    """Such as `G > R`, `NDVI > 0.5`, `60 < H < 180` or `a* < otsu`."""
    signs, known = re.findall("[<>]", text), catalogue()
    if not 1 <= len(signs) <= 2 or len(set(signs)) > 1 or "=" in text:
        raise BadInput(
            f"'{text:.80}' is no vegetation rule. Write a strict comparison, such as 'G > R', "
            f"'NDVI > 0.5', '60 < H < 180' or 'ExG > otsu', or one of: {', '.join(KEYWORDS)}."
        )
    sides = [side.strip() for side in text.split(signs[0])]
    sides = [known[side.lower()].name if side.lower() in known else side for side in sides]
    fitted = len(sides) == 2 and sides[1].lower() == OTSU
    graph = Graph()
    inputs = [graph.needs_of(side).inputs for side in (sides[:1] if fitted else sides)]
    if not any(inputs):
        raise BadInput(f"The vegetation rule '{text:.80}' uses no band.")
    return ThresholdRule(tuple(sides), signs[0], OTSU if fitted else "fixed")


def parse_soil_rule(text: str) -> list[float] | None:
    """The numbers of a rule such as `soil(182, 160, 135, 0.2, 0.12)`; None for any other rule."""
    if not (found := SOIL_RULE.fullmatch(text)):
        return None
    try:
        red, green, blue, margin, yellow = numbers = list(map(float, found[1].split(",")))
        if all(0.1 <= n <= 1000 for n in (red, green, blue)) and 0 < margin < 9 and 0 <= yellow < 9:
            return numbers
    except ValueError:
        pass
    raise BadInput(
        f"'{text:.80}' is no soil rule. Copy one from the output 'flights': it has the soil's red, "
        "green and blue, and two margins, as in 'soil(182, 160, 135, 0.2, 0.12)'."
    )


def rule_for(text: str, available: AvailableBands) -> ThresholdRule | None:
    """The comparison that `text` means for these bands; None if it means none."""
    match text:
        case "none" | "mask":
            return None
        case "cfit-kmeans":
            return ThresholdRule(("a_star", CFIT), "<", CFIT)
        case "otsu":
            return parse_rule("ExG > otsu" if available.why_unavailable("NDVI") else "NDVI > otsu")
    return parse_rule(text)
