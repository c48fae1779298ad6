"""A job's table, read into the samples, settings and folds that all of its steps share."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.growth_meta import Extractor
from cropline.formats.tables.schema import name_key
from cropline.methods.growth.samples import Samples, Settings, prepare
from cropline.methods.preparation.folds import grouped_folds, shuffled_folds
from cropline.methods.preparation.labels import one_spelling
from cropline.methods.preparation.no_data import without_likely_codes
from cropline.processes.columns import PLANT_COLUMNS, PLOT_COLUMNS
from cropline.processes.common.plants import extractor
from cropline.processes.growth_model.declaration import GrowthModelInputs

RELATED_ROWS = ("variety", "genotype", "cultivar", *PLANT_COLUMNS, *PLOT_COLUMNS)
FEWEST_GROUPS = 3  # for a column to set the folds without being asked


@dataclass(frozen=True)
class Study:
    settings: Settings
    samples: Samples
    folds: np.ndarray
    fold_group: str | None
    extractor: Extractor | None
    warnings: list[str]

    @classmethod
    def of(cls, inputs: GrowthModelInputs) -> Self:
        settings = Settings(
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
        used = {inputs.target, inputs.stage, inputs.fold_group, extractor.COLUMN, *settings.columns}
        names = [column.name for column in inputs.dataset.schema.columns]
        table = inputs.dataset.load([n for n in names if n in used or name_key(n) in RELATED_ROWS])
        stages = one_spelling(table[inputs.stage], genotypes=False) if inputs.stage else None
        table, warnings = without_likely_codes(table, [inputs.target, *settings.columns])
        samples, gaps = prepare(table, settings, stages)
        warnings += [_dropped(table.height, samples, gaps)] if gaps else []
        table = table[samples.rows]
        groups = _fold_groups(table, inputs, samples)
        if groups is None:
            folds = shuffled_folds(len(samples), inputs.n_folds, inputs.seed)
            warnings.append(
                "Rows were shuffled into folds. If several rows are of one plant or variety, the "
                "error shown is too low: name that column in 'fold_group'."
            )
        else:
            folds = grouped_folds(groups, inputs.n_folds, inputs.seed)
        extractors = extractor.extractors_in(table)
        for other in extractors[1:]:
            warnings += extractor.compare_extractors(extractors[0], other, "Some rows' traits")
        fold_group = None if groups is None else groups.name
        return cls(settings, samples, folds, fold_group, next(iter(extractors), None), warnings)

    @property
    def has_stages(self) -> bool:
        return len(self.samples.stage_names) > 1


def _dropped(rows: int, samples: Samples, gaps: dict[str, np.ndarray]) -> str:
    where = "; ".join(
        f"'{name}' in row {empty[0] + 1}"
        + (f" and {len(empty) - 1:,} more" if len(empty) > 1 else "")
        for name, empty in list(gaps.items())[:8]
    )
    return f"{rows - len(samples):,} of {rows:,} rows lack a value and were left out: {where}."


def _fold_groups(
    table: pl.DataFrame, inputs: GrowthModelInputs, samples: Samples
) -> pl.Series | None:
    if inputs.fold_group:
        groups = one_spelling(table.get_column(inputs.fold_group))
        if groups.has_nulls():
            raise BadInput(
                f"Column '{groups.name}' is empty in row "
                f"{samples.rows[groups.to_list().index(None)] + 1}, which then belongs to no "
                "validation fold. Fill it in, or choose another 'fold_group'."
            )
        return groups
    by_key = {name_key(name): name for name in table.columns if name != inputs.stage}
    usual = (one_spelling(table.get_column(by_key[key])) for key in RELATED_ROWS if key in by_key)
    # A few blank cells must not let the other relatives into each other's folds. The blank rows may
    # be related too, so they are one group.
    return next(
        (
            groups.alias("").fill_null("").alias(groups.name)
            for groups in usual
            if 2 * groups.null_count() < len(groups) and len(set(groups) - {None}) >= FEWEST_GROUPS
        ),
        None,
    )
