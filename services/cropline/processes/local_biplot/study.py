"""The user's table, read for the parts that its columns play."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables.schema import name_key
from cropline.methods.biplot.clusters import number_by_size
from cropline.methods.biplot.local_pca import Settings
from cropline.methods.biplot.samples import Samples, distinct_rows, select_samples
from cropline.methods.biplot.scaling import minmax
from cropline.methods.biplot.validation import N_FOLDS
from cropline.methods.preparation.ids import id_keys
from cropline.methods.preparation.labels import one_spelling
from cropline.methods.preparation.no_data import without_likely_codes
from cropline.processes.columns import PLANT_COLUMNS, PLOT_COLUMNS
from cropline.processes.local_biplot.declaration import MAX_CLUSTERS, LocalBiplotInputs

BLANK = "(blank)"
REPEATS = 0.05  # the share of rows that must repeat another before folds keep them together
SAME_FEATURES = "set of feature values"  # stands for a column's name


@dataclass(frozen=True)
class Levels:
    """A column of labels, in the order of its values."""

    column: str
    names: list[str]
    codes: np.ndarray  # each row's place in `names`


@dataclass(frozen=True)
class Study:
    inputs: LocalBiplotInputs
    samples: Samples
    carried: pl.DataFrame  # the samples' own columns, for the output
    group: Levels | None
    time: Levels | None
    held_out: Levels | None  # what grouped folds keep together
    partition: Levels | None  # the user's clusters, in the order of their numbers

    @property
    def settings(self) -> Settings:
        given = self.inputs
        return Settings(
            given.cluster_scaling, given.alignment, given.loading_power, given.relevance
        )

    def mapped(self) -> tuple[list[str], np.ndarray]:
        """The names and scaled values of the columns that shape the map."""
        samples, target = self.samples, self.inputs.target
        if self.inputs.include_target and target and samples.target is not None:
            return [*samples.features, target], np.c_[samples.scaled, minmax(samples.target)]
        return samples.features, samples.scaled

    def title(self, subset: int) -> str:
        if subset == 0:
            return "All rows"
        label = self.partition.names[subset - 1] if self.partition else str(subset)
        return f"Cluster {subset}" + ("" if label == str(subset) else f" ({label})")


def read_study(inputs: LocalBiplotInputs) -> Study:
    features, carried = inputs.chosen_features(), list(dict.fromkeys(inputs.keep + inputs.roles))
    ids = _usual_ids(inputs, features)
    table = inputs.dataset.load([*features, *carried, *ids])
    table, warnings = without_likely_codes(table, [*features, *filter(None, [inputs.target])])
    samples = select_samples(table, features, inputs.target, inputs.max_row_loss)
    samples.warnings[:0] = warnings
    own = pl.DataFrame([table[name][samples.rows] for name in carried])
    group, time = (_levels(own[name]) if name else None for name in (inputs.group, inputs.time))
    held_out: Levels | None
    if inputs.fold_group:
        held_out = _complete_levels(own[inputs.fold_group], "fold_group", samples.rows)
        if len(held_out.names) < 2:
            raise BadInput(
                f"'fold_group': every usable row has the same '{inputs.fold_group}', so none can "
                "be held out. Choose another column, or leave it out."
            )
    elif time and len(time.names) > 1:
        held_out = time
    else:
        held_out = _repeated([table[name][samples.rows] for name in ids], samples.scaled)
    partition = None
    if inputs.labels:
        partition = _as_clusters(_complete_levels(own[inputs.labels], "labels", samples.rows))
    return Study(inputs, samples, own, group, time, held_out, partition)


def _usual_ids(inputs: LocalBiplotInputs, features: list[str]) -> list[str]:
    """Columns that by their names say which plot or plant a row is of, the wider unit first."""
    free = {column.name for column in inputs.dataset.schema.columns} - {*features, inputs.target}
    by_key = {name_key(name): name for name in sorted(filter(None, free))}
    return [by_key[key] for key in (*PLOT_COLUMNS, *PLANT_COLUMNS) if key in by_key]


def _repeated(ids: list[pl.Series], scaled: np.ndarray) -> Levels | None:
    """What was measured more than once, if anything. Shuffled folds would let it predict itself."""
    most = (1 - REPEATS) * len(scaled)
    for column in ids:
        if 2 * column.null_count() < len(column):
            levels = _levels(column)
            if N_FOLDS <= len(levels.names) <= most:
                return levels
    distinct, twin = distinct_rows(scaled)
    if len(distinct) > most:
        return None
    return Levels(SAME_FEATURES, [str(number) for number in range(len(distinct))], twin)


def _levels(column: pl.Series) -> Levels:
    cells = column.alias("")  # polars would read a name such as "^a$" as a pattern
    keys = one_spelling(cells).fill_null(BLANK)
    names = keys.gather(cells.arg_sort(nulls_last=True)).unique(maintain_order=True)
    codes = keys.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)
    return Levels(column.name, names.to_list(), codes)


def _complete_levels(column: pl.Series, role: str, rows: np.ndarray) -> Levels:
    if len(blank := rows[id_keys(column.alias("")).is_null().to_numpy()]):
        raise BadInput(
            f"'{role}': column '{column.name}' is empty in {len(blank):,} of the usable rows, "
            f"first in row {blank[0] + 1}. Fill it in, or remove those rows."
        )
    return _levels(column)


def _as_clusters(labels: Levels) -> Levels:
    count = len(labels.names)
    if count > MAX_CLUSTERS:
        raise BadInput(
            f"'labels': column '{labels.column}' has {count:,} different values, and there can "
            f"be at most {MAX_CLUSTERS} clusters. Choose a coarser column."
        )
    if labels.names == [str(number + 1) for number in range(count)]:
        return labels  # clusters that are already numbered from 1 keep their numbers
    codes = number_by_size(labels.codes) - 1
    first_rows = np.unique(codes, return_index=True)[1]
    return Levels(labels.column, [labels.names[code] for code in labels.codes[first_rows]], codes)
