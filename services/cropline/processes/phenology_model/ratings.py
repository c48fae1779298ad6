"""Read the table of features, with the columns that tell one stand from another."""

from cropline.methods.phenology.rated_rows import (
    RatedRows,
    has_day_columns,
    number_named_stages,
    place_ratings,
)
from cropline.processes.common.answers import open_table
from cropline.processes.common.headings import (
    CROP_VARIETIES,
    PLANTS,
    PLOTS,
    columns_matching,
    first_present_column,
)
from cropline.processes.phenology_model.inputs import ModelInputs

STANDS = (*PLOTS, "field|fieldid|parcel|vineyard|orchard")
INDIVIDUALS = (*PLANTS, "(tree|vine|individual)(id|no)?")


def can_date(inputs: ModelInputs) -> bool:
    columns = [column.name for column in inputs.dataset.schema.columns]
    return has_day_columns(inputs.checked_recipe(), columns)


def read_ratings(inputs: ModelInputs) -> RatedRows:
    table, schema = open_table(inputs, "dataset"), inputs.dataset.schema
    recipe, stage_names = inputs.checked_recipe(), None
    if not inputs.dataset.column(inputs.target).holds_numbers:
        stage_names = number_named_stages(table, inputs.target)
    samples = inputs.samples_of(
        table, schema, inputs.features, inputs.target, one_stage=can_date(inputs)
    )
    return place_ratings(
        table,
        samples,
        inputs.target,
        recipe,
        encoding=inputs.target_encoding,
        records=inputs.records,
        variety=inputs.variety or next(iter(columns_matching(schema, *CROP_VARIETIES)), None),
        stands=columns_matching(schema, *STANDS)[:1] + columns_matching(schema, *INDIVIDUALS)[:1],
        satellite_site=first_present_column(schema, recipe.satellite.site)
        if recipe and recipe.satellite
        else None,
        stage_names=stage_names,
    )
