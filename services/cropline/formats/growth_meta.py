"""What a stored growth model says about itself. Cheap to import."""

from typing import Any, Self

from pydantic import Field, model_validator

from cropline.methods.growth.names import COORDINATES, MAX_STAGES, ClassifierName, ReductionName
from cropline.methods.model_meta import Meta

KIND = "growth"


class Extractor(Meta):
    """How `plant-traits` measured a row. Its table carries this as JSON text."""

    version: int
    mm_per_pixel: float | None = Field(default=None, gt=0)  # None: sizes are in pixels
    masks: bool = False  # whether they were given ready
    model: str | None = None  # the start of the segmenting model's checksum
    settings: dict[str, Any] = Field(default_factory=dict)  # those not left at their defaults

    @property
    def all_settings(self) -> dict[str, Any]:
        """The settings with the method. Release 0.1.0 left out its default, the colour rule."""
        return self.settings if self.masks else {"method": "colour"} | self.settings

    @property
    def units(self) -> str:
        is_scaled = self.mm_per_pixel or self.settings.get("card_spacing_mm")
        return "millimetres" if is_scaled else "pixels"


class ColumnMeta(Meta):
    name: str
    logged: bool
    low: float  # in training, not logged
    high: float


class ClassifierMeta(Meta):
    name: ClassifierName
    features: list[str] = Field(min_length=1)
    reduction: ReductionName
    reduced: int = Field(ge=0)  # how many of the last features the reduction replaces


class GrowthMeta(Meta):
    target: str
    unit: str | None
    columns: list[ColumnMeta] = Field(min_length=1)
    predictors: list[str] = Field(min_length=1)
    dimension: str | None
    stage_column: str | None
    stages: list[str] = Field(min_length=1, max_length=MAX_STAGES)
    classifier: ClassifierMeta | None
    residual_variance: float = Field(gt=0)
    group_variance: float = Field(ge=0)
    extractor: Extractor | None
    rows: int
    rrmse: dict[str, float | None]  # cross-validated, by model
    beats_mean: dict[str, bool] = {}  # likewise; 0.1.0 did not record it

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        names, classifier = {column.name for column in self.columns}, self.classifier
        if len(names) < len(self.columns) or any(c.low > c.high for c in self.columns):
            raise ValueError("each column needs a name of its own and a rising range")
        if not names.issuperset([*self.predictors, *(classifier.features if classifier else ())]):
            raise ValueError("it uses a column that it does not describe")
        if self.dimension not in (None, *self.predictors):
            raise ValueError("its dimension is not among its predictors")
        if len(set(self.stages)) < len(self.stages):
            raise ValueError("it names a stage twice")
        if (classifier is None) != (len(self.stages) == 1):
            raise ValueError("it needs a classifier if, and only if, it has several stages")
        if classifier and classifier.reduction != "none":
            fits = COORDINATES < classifier.reduced <= len(classifier.features)
            if not fits:
                raise ValueError("its reduction does not fit its features")
        return self
