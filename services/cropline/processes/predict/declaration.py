from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import Field, ValidationError

from cropline.errors import BadInput
from cropline.formats.models import damaged
from cropline.formats.tables.schema import ColumnSchema, TableSchema
from cropline.methods.plants.names import TRAITS
from cropline.methods.preparation.column_names import name_key
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import quoted
from cropline.processes.binding import explain
from cropline.processes.columns import find_column
from cropline.processes.common.answers import open_table
from cropline.processes.common.imaging.inputs import MASK_OUTPUTS
from cropline.processes.common.plants import extractor
from cropline.processes.common.plants.inputs import PlantTraitsInputs
from cropline.processes.declaration import Model, Process, TableOutput
from cropline.processes.predict.kinds import Feature, KnownStages, ModelNeeds, kind_of
from cropline.processes.predict.season_inputs import SEASON_OUTPUTS, SeasonInputs
from cropline.processes.predict.terms import TERMS
from cropline.processes.sources import ImagesInput, ModelInput, TableInput

FOR_IMAGES = {*PlantTraitsInputs.model_fields, "segmenter"} - {
    "model",
    "label_case",
    "suspect_values",
}
MEASURED = [
    ColumnSchema(name=name, type="number", missing=0)
    for name in (*TRAITS, "cover", "non_green_share")
]


class MainInputs(Model):
    """Inputs are listed from the last base class on, so this one puts these two first."""

    model: Any
    dataset: Any


class PredictInputs(SeasonInputs, PlantTraitsInputs, MainInputs):
    """The inputs of `plant-traits` apply to `images`; those left out are as in training."""

    model: ModelInput = Field(
        title="Trained model",
        description="A model from `growth-model`, `phenology-model` or `local-biplot`.",
    )
    dataset: TableInput | None = Field(
        default=None,
        title="Table to predict for",
        description="Rows with the columns that the model was trained on.",
    )
    images: ImagesInput | None = Field(  # type: ignore[assignment]
        default=None,
        title="Photographs",
        description="In place of a table: side views, for a model trained on `plant-traits`. "
        "They are measured as the training images were, unless a setting here says otherwise.",
    )
    segmenter: ModelInput | None = Field(
        default=None,
        title="Trained segmenter",
        description="For `images`: the segmenter or curve with which the training photographs "
        "were measured, if any.",
    )
    stage: str | None = Field(
        default=None,
        title="Column of known stages",
        description="For a model from `growth-model`. By default the column that it was trained "
        "with. Where there is none, or a cell is empty, the stage is predicted.",
    )
    predict_stage: bool = Field(
        default=False,
        title="Predict every stage",
        description="Predict every row's stage, even where the table gives one.",
    )

    def checked(self) -> Self:
        if sum(map(bool, (self.dataset, self.images, self.weather))) != 1:
            raise BadInput(
                "Give either 'dataset' (a table of traits) or 'images' or 'weather' with 'fields'."
            )
        if self.stage and self.predict_stage:
            raise BadInput("Give 'stage' or 'predict_stage', not both.")
        if not self.images and (stray := self._given_for_images()):
            given = "dataset" if self.dataset else "weather"
            raise BadInput(f"{quoted(list(stray))} would apply to 'images', not to '{given}'.")
        if self.weather:
            self.season_columns(self.model)
            return self
        self.refuse_season_inputs()
        if self.dataset:
            find_features(self.needs.features, self.dataset.schema)
        else:
            try:
                find_features(self.needs.features, self._schema())
            except BadInput as error:
                raise BadInput(
                    "'images' give only the columns of 'plant-traits' and of 'image_table', so "
                    f"give this model a 'dataset' instead. {error}"
                ) from None
            self.measuring()
        return self

    def prepare(self) -> object:
        if self.weather:
            return self.field_days(self.season_columns(self.model), open_table(self, "fields"))
        if not self.dataset:
            return None
        names = find_features(self.needs.features, self.dataset.schema)
        return self.values(open_table(self, "dataset", list(filter(None, names))), names)

    def values(self, table: PreparedTable, names: Sequence[str | None]) -> np.ndarray:
        """Rows by the model's features. `names` are their columns, where the table has them."""
        pairs = zip(names, self.needs.features, strict=True)
        ranges = {name: (feature.low, feature.high) for name, feature in pairs if name}
        values = np.full((table.frame.height, len(names)), np.nan)
        values[:, [name is not None for name in names]] = table.numbers(list(ranges), ranges)
        return values

    @cached_property
    def needs(self) -> ModelNeeds:
        columns = [column.name for column in self._schema().columns]
        return kind_of(self.model).needs(self.model, columns, self.known_stages)

    @property
    def known_stages(self) -> KnownStages:
        return KnownStages(self.stage, ignored=self.predict_stage)

    def measuring(self) -> tuple[PlantTraitsInputs, list[str]]:
        """How to measure the images, and warnings where that is not as in training."""
        given, trained = self._given_for_images(), self.needs.extractor
        given["model"] = given.pop("segmenter", None)
        given |= {"label_case": self.label_case, "suspect_values": self.suspect_values}
        if trained is None:
            return PlantTraitsInputs(**given).checked(), [
                "The model does not record how its traits were measured. Check that the camera, "
                "'roi' and 'mm_per_pixel' are as they were for training."
            ]
        inherited = extractor.SETTINGS
        if given["model"] is None and trained.model and not given.keys() & {"masks", "method"}:
            raise BadInput(
                "The training images were segmented with a stored model. Give it as 'segmenter'."
            )
        other_segmenter = bool(given["model"]) != bool(trained.model)
        if other_segmenter or given.keys() & {"masks", "method", "floor"}:
            inherited = inherited - extractor.SEGMENTING
        if given.keys() & {"roi", "roi_polygon"}:
            inherited = inherited - {"roi", "roi_polygon"}
        settings = {
            name: value for name, value in trained.all_settings.items() if name in inherited
        }
        if "mm_per_pixel" in given:
            settings.pop("card_spacing_mm", None)
        elif "card_spacing_mm" not in given:
            settings["mm_per_pixel"] = trained.mm_per_pixel
        try:
            inputs = PlantTraitsInputs(**settings | given)
        except ValidationError as error:
            raise damaged(self.model.name, explain(error)) from None
        inputs = inputs.checked()
        used = extractor.extractor_of(inputs)
        return inputs, extractor.compare_extractors(trained, used, "These images' traits")

    def _given_for_images(self) -> dict[str, Any]:
        """Forms send defaults too, so only another value counts as given."""
        fields = type(self).model_fields
        names = self.model_fields_set & FOR_IMAGES
        return {n: getattr(self, n) for n in sorted(names) if getattr(self, n) != fields[n].default}

    def _schema(self) -> TableSchema:
        if self.dataset:
            return self.dataset.schema
        theirs = self.image_table.schema.columns if self.image_table else []
        ours = {column.name for column in MEASURED}
        return TableSchema(rows=0, columns=MEASURED + [c for c in theirs if c.name not in ours])


def find_features(features: Sequence[Feature], schema: TableSchema) -> list[str | None]:
    """The table's column for each feature; None for one that it may and does lack."""
    keys = {name_key(column.name) for column in schema.columns}
    numbers = {column.name for column in schema.columns if column.holds_numbers}
    found: list[str | None] = []
    try:
        for feature in features:
            if feature.name in numbers:
                found.append(feature.name)
            elif feature.required or name_key(feature.name) in keys:
                found.append(find_column(schema, feature.name, numeric=True))
            else:
                found.append(None)
    except BadInput as error:
        required = quoted([feature.name for feature in features if feature.required])
        raise BadInput(f"The model reads {required}. {error}") from None
    if twice := [name for name, count in Counter(found).items() if name and count > 1]:
        raise BadInput(
            f"The model reads two columns that differ only in case, and the table has just "
            f"'{twice[0]}'. Add the other."
        )
    return found


PREDICT = Process(
    id="predict",
    title="Predict with a stored model",
    description="Uses a model that you trained on new data: the rows of a table, photographs of "
    "plants to estimate their weight, or daily weather to date crop stages. Gives each row its "
    "estimate and interval, with a stage where the model has one, and flags rows outside the "
    "training range.",
    inputs=PredictInputs,
    outputs={
        "table": TableOutput(
            "Predictions",
            "One row per input row, image, plant or day of a field, with all of its columns.",
        ),
        **MASK_OUTPUTS,
        **SEASON_OUTPUTS,
    },
    steps="cropline.processes.predict.steps",
    terms=TERMS,
    example={"model": "MODEL_ID", "dataset": "DATASET_ID"},
)
