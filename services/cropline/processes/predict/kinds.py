"""The kinds of model that `predict` serves, and what each must supply.

A kind is a module that is cheap to import, with the three functions of `Kind`, and a line in KINDS.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Protocol, cast

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.growth_meta import Extractor
from cropline.formats.models import StoredModel
from cropline.methods.preparation.table import PreparedTable
from cropline.processes.sources import ModelInput

KINDS = {
    "growth": "cropline.processes.predict.growth",
    "phenology": "cropline.processes.predict.phenology",
    "regression": "cropline.processes.predict.regression",
}
WITH_INTERVAL = "'lower' to 'upper' is a 95% interval, from the model's errors on held-out rows."
NO_INTERVAL = "This model was stored without its held-out errors; train it again for an interval."
CACHED_MODELS = 4  # in each process, so that a run of small jobs reads its model once
CACHED_BYTES = 100_000_000


@dataclass(frozen=True)
class Feature:
    """A column of numbers that a model reads, and its range in training."""

    name: str
    low: float
    high: float
    positive: bool = False
    required: bool = True


@dataclass(frozen=True)
class KnownStages:
    """What the sender says about the stages that the table gives."""

    column: str | None  # None for the one that training had
    ignored: bool  # every stage is to be predicted


@dataclass(frozen=True)
class ModelNeeds:
    target: str
    features: Sequence[Feature]
    unit: str | None = None
    extractor: Extractor | None = None


@dataclass(frozen=True)
class Flag:
    code: str
    reason: str
    rows: np.ndarray  # true where it applies


@dataclass(frozen=True)
class Predicted:
    columns: list[pl.Series]  # `prediction` first; NaN or null in a row that has none
    method: str
    flags: list[Flag] = field(default_factory=list)
    summary: dict[str, Any] = field(default_factory=dict)
    used: np.ndarray | None = None  # rows x features that were read; None for all
    beats_mean: bool | None = None  # in validation, if the model recorded that


def with_interval(estimates: np.ndarray, margin: float | None) -> tuple[dict[str, np.ndarray], str]:
    """The columns of a regression's estimates, and a sentence on their interval."""
    if margin is None:
        return {"prediction": estimates}, NO_INTERVAL
    ends = {"lower": estimates - margin, "upper": estimates + margin}
    return {"prediction": estimates, **ends}, WITH_INTERVAL


class Kind(Protocol):
    def needs(self, model: ModelInput, columns: Sequence[str], known: KnownStages) -> ModelNeeds:
        """From the model's checked meta and the table's column names. Runs in the API too."""

    def load(self, stored: StoredModel) -> Any:
        """Check the whole model, and give what `predict` needs of it."""

    def predict(
        self, loaded: Any, table: PreparedTable, values: np.ndarray, known: KnownStages
    ) -> Predicted:
        """`values` are the table's rows of `ModelNeeds.features`, with NaN for an empty cell."""


def kind_of(model: ModelInput) -> Kind:
    if model.model_kind not in KINDS:
        raise BadInput(
            f"'{model.name}' is a '{model.model_kind}' model, and 'predict' takes these kinds: "
            f"{', '.join(KINDS)}. A model that finds plants in images goes to 'segment'; one from "
            "a later release needs that release."
        )
    return cast(Kind, import_module(KINDS[model.model_kind]))


_loaded: dict[str, Any] = {}


def loaded(model: ModelInput) -> Any:
    """What the model's kind makes of its file. Small ones are remembered by their checksum."""
    checksum = model.source.sha256
    found = _loaded.pop(checksum, None)
    if found is None:
        stored = model.load()
        found = kind_of(model).load(stored)
        if sum(array.nbytes for array in stored.arrays.values()) > CACHED_BYTES:
            return found
    _loaded[checksum] = found
    if len(_loaded) > CACHED_MODELS:
        del _loaded[next(iter(_loaded))]
    return found
