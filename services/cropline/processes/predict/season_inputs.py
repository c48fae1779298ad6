"""The inputs with which a phenology model predicts straight from daily weather."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

from pydantic import Field

from cropline.errors import BadInput
from cropline.formats.phenology_models import KIND
from cropline.methods.phenology.field_days import FieldDays, follow_fields
from cropline.methods.phenology.model import PhenologyMeta
from cropline.methods.phenology.recipe import Recipe
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import quoted
from cropline.processes.columns import ColumnOf
from cropline.processes.common.headings import (
    CROP_VARIETIES,
    FIELDS,
    columns_matching,
    first_present_column,
    require_column,
)
from cropline.processes.common.units import UnitNames
from cropline.processes.common.weather.headings import (
    date_column,
    site_column,
    start_column,
)
from cropline.processes.common.weather.sources import WeatherSource, find_sources
from cropline.processes.common.weather.unit_input import TemperatureUnit
from cropline.processes.declaration import FigureOutput, Model, TableOutput
from cropline.processes.sources import ModelInput, TableInput, WeatherInput

SEASON_OUTPUTS = {
    "stage_dates": TableOutput(
        "Stage dates",
        "From daily weather: the day on which each field begins each stage, with a 95% "
        "interval. A forecast rests on earlier years of the site's weather.",
    ),
    "stage_curves": FigureOutput(
        "Stages through the season",
        "Each point is the day on which a stage begins, and its bar is the 95% interval.",
    ),
}


@dataclass(frozen=True)
class SeasonColumns:
    """Where each thing that the model needs is found. Names are columns of `fields`."""

    meta: PhenologyMeta
    recipe: Recipe
    features: list[str]  # those that the model's method reads
    fill_gaps: bool
    variety: str | None
    sources: list[WeatherSource]
    field_id: list[str]
    sites: list[str | None]  # for each source
    start: str | None
    fixed: dict[str, str]  # by the model's name for the feature


class SeasonInputs(Model):
    weather: WeatherInput | None = Field(
        default=None,
        description="For a model from `phenology-model` that was given its recipe: the weather "
        "of each site, in one file or several. Each field then gets the dates of its stages. "
        "Earlier years give forecasts.",
    )
    fields: TableInput | None = Field(
        default=None,
        title="Table of fields",
        description="With `weather`: one row per field, with its id, its site, its season start if "
        "training had a column of those, and its variety and any fixed features that the model "
        "reads.",
    )
    satellite: TableInput | None = Field(
        default=None,
        title="Satellite series",
        description="With `weather`, if the model reads satellite series.",
    )
    field_id: Annotated[UnitNames, ColumnOf("fields")] | None = Field(
        default=None,
        title="Columns that name a field",
        description="The column that names each field, or several that do together. By default "
        "the one headed Field, Field ID, Parcel, Plot or ID, or else the first.",
    )
    as_of: date | None = Field(
        default=None,
        title="Last day to predict",
        description="By default, the last day that has weather.",
    )
    fill_gaps: bool | None = Field(
        default=None,
        title="Fill short gaps in the weather",
        description="As in `phenology-features`. By default as it was in training.",
    )
    temperature_unit: TemperatureUnit = None
    forecast: bool = Field(
        default=True,
        title="Forecast the stages to come",
        description="With `weather`: date the stages that are still to come, by running on through "
        "each earlier year's weather.",
    )

    def refuse_season_inputs(self) -> None:
        names = ("fields", "satellite", "field_id", "as_of", "temperature_unit")
        if stray := [name for name in names if getattr(self, name) is not None]:
            raise BadInput(f"{quoted(stray)} would need 'weather'.")

    def season_columns(self, model: ModelInput) -> SeasonColumns:
        meta = model.described.checked_meta(KIND, PhenologyMeta)
        recipe, fields = meta.recipe, self.fields
        if recipe is None:
            raise BadInput(
                "This model does not know how its features are made from weather. Train it again "
                "with the 'recipe' from 'phenology-features', or give a 'dataset' of features."
            )
        if not (self.weather and fields and fields.schema.rows):
            raise BadInput("Give 'fields' too: a table with a row for each field and its site.")
        features = meta.features_read(recipe)
        sources = find_sources(recipe, self.weather, self.satellite, features)
        sites = [site_column(fields, "fields", recipe.site, sources[0].site)]
        sites += [s.site and first_present_column(fields.schema, s.site) for s in sources[1:]]
        try:
            if start := recipe.start_column:
                named = first_present_column(fields.schema, start) or start_column(fields, "fields")
                start = date_column(fields, "fields", named or start)
        except BadInput as error:
            raise BadInput(f"The model sums from each field's own season start. {error}") from None
        fixed = recipe.fixed_features(features)
        try:
            columns = {name: require_column(fields, "fields", name, numeric=True) for name in fixed}
        except BadInput as error:
            raise BadInput(
                f"The weather does not give the model's {quoted(fixed)}. {error}"
            ) from None
        usual = columns_matching(fields.schema, *FIELDS) or [fields.schema.columns[0].name]
        variety = first_present_column(
            fields.schema, meta.dating.variety_column if meta.dating else None
        )
        variety = variety or next(iter(columns_matching(fields.schema, *CROP_VARIETIES)), None)
        fill_gaps = recipe.fill_gaps if self.fill_gaps is None else self.fill_gaps
        return SeasonColumns(
            meta,
            recipe,
            features,
            fill_gaps,
            variety,
            sources,
            self.field_id or usual[:1],
            sites,
            start,
            columns,
        )

    def field_days(self, columns: SeasonColumns, fields: PreparedTable) -> FieldDays:
        return follow_fields(
            columns.meta,
            fields,
            [source.load(columns.recipe) for source in columns.sources],
            columns.field_id,
            columns.sites,
            start=columns.start,
            variety=columns.variety,
            fixed=columns.fixed,
            as_of=self.as_of,
            temperature_unit=self.temperature_unit,
            fill_gaps=columns.fill_gaps,
        )
