"""A job's table, read into the samples, settings and folds that all of its steps share."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cropline.formats.growth_meta import Extractor
from cropline.methods.growth.samples import GrowthSamples, GrowthSettings, growth_samples
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.complete_rows import complete_rows
from cropline.methods.preparation.folds import make_folds
from cropline.methods.preparation.labels import Labels
from cropline.methods.preparation.validation_units import validation_units
from cropline.processes.common.answers import open_table
from cropline.processes.common.headings import VARIETIES, first_present_column
from cropline.processes.common.plants import extractor
from cropline.processes.common.units import unit_columns
from cropline.processes.growth_model.inputs import GrowthInputs


@dataclass(frozen=True)
class GrowthStudy:
    settings: GrowthSettings
    samples: GrowthSamples
    folds: np.ndarray
    units: Labels | None  # what the folds keep together
    extractor: Extractor | None
    notes: list[Note]

    @classmethod
    def of(cls, inputs: GrowthInputs) -> Self:
        settings = GrowthSettings(
            target=inputs.target,
            predictors=inputs.predictors or [],
            dimensions=inputs.dimensions or [],
            dimension=inputs.dimension,
            stage_features=inputs.stage_features or [],
            unlogged=inputs.unlogged,
            classifier=inputs.classifier,
            reduction=inputs.reduction,
            n_levels=inputs.n_levels,
            n_predictors=inputs.n_predictors,
            seed=inputs.seed,
        )
        schema, roles = inputs.dataset.schema, [inputs.target, inputs.stage]
        columns = unit_columns(schema, inputs.fold_group, settings.columns, roles, VARIETIES)
        measured_by = first_present_column(schema, extractor.COLUMN)
        used = [*filter(None, [*roles, measured_by]), *settings.columns, *columns.names]
        table = open_table(inputs, "dataset", used)
        stages = [table.labels(inputs.stage)] if inputs.stage else []
        complete = complete_rows(
            table, settings.columns, inputs.target, labels=stages, max_loss=inputs.max_row_loss
        )
        samples = growth_samples(
            complete, settings, stages[0].take(complete.rows) if stages else None
        )
        units = validation_units(table, complete, inputs.target, columns)
        folds = make_folds(
            len(samples), units.codes if units else None, inputs.n_folds, inputs.seed
        )
        notes = table.notes
        if units is None:
            notes.append(
                "Nothing in the table repeats, so rows were shuffled into folds. If several are "
                "of one plant or variety, the error shown is too low: name it in 'fold_group'."
            )
        extractors = extractor.extractors_in(table.frame, complete.rows)
        for other in extractors[1:]:
            notes += extractor.compare_extractors(extractors[0], other, "Some rows' traits")
        return cls(settings, samples, folds, units, extractors[0] if extractors else None, notes)

    @property
    def fold_group(self) -> str | None:
        return self.units.column if self.units else None

    @property
    def has_stages(self) -> bool:
        return len(self.samples.stage_names) > 1
