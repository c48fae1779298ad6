"""The choices that shape a biplot's arrows. Cheap to import."""

from dataclasses import dataclass
from typing import Literal

from cropline.methods.choices import checks_choices

Alignment = Literal["similarity", "affine", "orthogonal"]


@checks_choices
@dataclass(frozen=True)
class BiplotSettings:
    """How a cluster's PCA is made, and how its arrows are fitted to the map.

    Attributes
    ----------
    cluster_scaling : `minmax` scales each feature again to its range inside the cluster, and
        `none` does not.
    alignment : `similarity` turns and resizes the arrows, `affine` also stretches them, and
        `orthogonal` only turns them.
    loading_power : From 0 to 1. Each component's loadings are multiplied by its singular value to
        this power. At 1, the cosines between arrows come closest to Pearson's correlations.
    relevance : `softmax` gives shares that add up to 1, and `abs_sum` a weighted sum of a
        feature's absolute weights on the two components.
    """

    cluster_scaling: Literal["minmax", "none"] = "minmax"
    alignment: Alignment = "similarity"
    loading_power: float = 0.5
    relevance: Literal["softmax", "abs_sum"] = "softmax"
