"""The model that turns features or daily weather into stages and their dates."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from cropline.formats.models import StoredModel, damaged
from cropline.formats.phenology_recipes import Recipe
from cropline.methods.model_meta import Meta
from cropline.methods.phenology.ratings import RecordKind
from cropline.methods.phenology.stages import Encoding, Method

if TYPE_CHECKING:
    from cropline.methods.trees import Trees

KIND = "phenology"
LARGEST = 1e9  # of a threshold; no sum of degree days comes near it

HoldOut = Literal["new_season", "new_site"]


class HeatSumMeta(Meta):
    base: float = Field(ge=-20, le=30)
    start: int | None = Field(ge=-366, le=1100)


class Dating(Meta):
    """How the stages are dated from weather. Lists have an entry for each stage."""

    method: Method
    records: RecordKind
    stage_names: list[str] | None  # where the target was text
    variety_column: str | None
    varieties: list[str]
    sums: list[HeatSumMeta]  # empty unless the method is thermal time
    sites: list[str]  # of the training
    margins: dict[HoldOut, list[float]]  # of the 95% intervals, in days
    rated_doy: list[tuple[int, int]]  # the earliest and the latest
    last_day: int = Field(ge=0, le=1100)  # from a season's start, on which a stage was rated


class PhenologyMeta(Meta):
    target: str
    encoding: Encoding
    n_codes: int = Field(ge=1)
    features: list[str] = Field(min_length=1)
    ranges: list[tuple[float, float]]  # each feature's least and greatest training value
    recipe: Recipe | None
    signatures: list[str] = []  # of the recipes that made the training table, where it named them
    rows: int
    validation: dict[str, Any]
    margin: float | None = Field(default=None, ge=0)  # of the forest's 95% interval, as encoded
    dating: Dating | None = None  # None without a recipe, and in a model of release 0.1.0

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len(self.ranges) != len(set(self.features)) or len(self.ranges) != len(self.features):
            raise ValueError("each feature needs one name and one range")
        if dating := self.dating:
            lists: list[Any] = [dating.rated_doy, *dating.margins.values()]
            lists += [dating.sums] if dating.method == "thermal-time" else []
            lists += [] if dating.stage_names is None else [dating.stage_names]
            if any(len(each) != self.n_codes for each in lists):
                raise ValueError("each stage needs one entry in the lists of 'dating'")
            if any(not 0 <= days <= 1e4 for each in dating.margins.values() for days in each):
                raise ValueError("its intervals are no numbers of days")
        return self

    @property
    def method(self) -> Method:
        return self.dating.method if self.dating else "forest"

    @property
    def stage_names(self) -> list[str] | None:
        return self.dating.stage_names if self.dating else None

    @property
    def records(self) -> RecordKind:
        return self.dating.records if self.dating else "visits"


@dataclass(frozen=True)
class PhenologyModel:
    meta: PhenologyMeta
    trees: "Trees"  # always there, since a row of features holds no daily weather
    codes: np.ndarray  # in the order of the season
    usual_days: np.ndarray | None = None  # the thresholds of a forest of onsets
    thresholds: np.ndarray | None = None  # varieties x stages, unless the method is the forest


def store_phenology(model: PhenologyModel) -> StoredModel:
    own = {"codes": model.codes, "usual_days": model.usual_days, "thresholds": model.thresholds}
    arrays = model.trees.to_arrays() | {n: array for n, array in own.items() if array is not None}
    return StoredModel(KIND, model.meta.model_dump(mode="json"), arrays)


def load_phenology(stored: StoredModel) -> PhenologyModel:
    from cropline.methods.trees import Trees  # numba, which the API process never loads

    meta = stored.checked_meta(KIND, PhenologyMeta)
    codes = rising = stored.array("codes", (meta.n_codes,))
    usual_days = thresholds = None
    if meta.records == "onsets":  # a cherry flowers (61) before it comes into leaf (11)
        usual_days = rising = stored.array("usual_days", codes.shape, low=-LARGEST, high=LARGEST)
    stored.require((rising[1:] > rising[:-1]).all(), "its stages must rise")
    if meta.dating and meta.method != "forest":
        shape = len(meta.dating.varieties) + 1, meta.n_codes
        thresholds = stored.array("thresholds", shape, low=-LARGEST, high=LARGEST)
    try:
        trees = Trees.from_arrays(stored.arrays, len(meta.features))
    except ValueError as error:
        raise damaged(stored.name, str(error)) from error
    stored.require(len(trees.base) == 1, "its forest must predict one value")
    return PhenologyModel(meta, trees, codes, usual_days, thresholds)
