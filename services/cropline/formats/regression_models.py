"""The regression that a Local Biplot stores."""

from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from cropline.formats.models import StoredModel, damaged
from cropline.methods.biplot.predictor import Predictor
from cropline.methods.model_meta import Meta

if TYPE_CHECKING:
    from cropline.methods.trees import Trees

KIND = "regression"


class RegressionMeta(Meta):
    target: str
    features: list[str] = Field(min_length=1)
    ranges: list[tuple[float, float]]  # each feature's least and greatest training value
    algorithm: Literal["linear", "forest"]
    settings: dict[str, Any]
    rows: int
    validation: dict[str, Any]
    margin: float | None = Field(default=None, ge=0)  # of the 95% interval; 0.1.0 stored none

    @model_validator(mode="after")
    def _one_range_each(self) -> Self:
        if len(self.ranges) != len(self.features) or any(lo >= hi for lo, hi in self.ranges):
            raise ValueError("each feature needs one rising range")
        if len(set(self.features)) < len(self.features):
            raise ValueError("a feature is named twice")
        return self


def store_regression(meta: RegressionMeta, fitted: "np.ndarray | Trees") -> StoredModel:
    arrays = {"coefficients": fitted} if isinstance(fitted, np.ndarray) else fitted.to_arrays()
    return StoredModel(KIND, meta.model_dump(mode="json"), arrays)


def load_regression(stored: StoredModel) -> Predictor:
    meta = stored.checked_meta(KIND, RegressionMeta)
    ranges = np.array(meta.ranges)
    if meta.algorithm == "linear":
        return Predictor(ranges, stored.array("coefficients", (len(ranges) + 1,)))
    from cropline.methods.trees import Trees  # numba, which the API process never loads

    try:
        trees = Trees.from_arrays(stored.arrays, len(ranges))
    except ValueError as error:
        raise damaged(stored.name, str(error)) from error
    stored.require(len(trees.base) == 1, "its forest must predict one value")
    return Predictor(ranges, trees)
