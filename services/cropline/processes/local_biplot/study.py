"""The user's table, read for the parts that its columns play."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.methods.biplot.clusters import labels_as_clusters
from cropline.methods.biplot.samples import BiplotSamples, rows_to_map, scale_samples
from cropline.methods.biplot.scaling import minmax
from cropline.methods.biplot.settings import BiplotSettings
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.ids import copies_of_ids
from cropline.methods.preparation.labels import Labels
from cropline.methods.preparation.validation_units import BLANK_NAME, validation_units
from cropline.phrases import quoted
from cropline.processes.common.answers import open_table
from cropline.processes.common.units import unit_columns
from cropline.processes.local_biplot.column_choice import row_ids, whole_plot_columns
from cropline.processes.local_biplot.inputs import BiplotInputs


@dataclass(frozen=True)
class BiplotStudy:
    inputs: BiplotInputs
    samples: BiplotSamples
    copied: pl.DataFrame  # the samples' own columns, for the output
    group: Labels | None
    time: Labels | None
    units: Labels | None  # what grouped folds keep together
    given_clusters: Labels | None  # the user's clusters, in the order of their numbers
    notes: list[Note]

    @property
    def held_out(self) -> list[Labels]:
        """What grouped folds hold out: the units, the times, both or neither."""
        time = self.time if self.time and len(self.time.names) > 1 else None
        if time and self.units and np.array_equal(time.codes, self.units.codes):
            return [time]
        return [labels for labels in (self.units, time) if labels]

    @property
    def settings(self) -> BiplotSettings:
        given = self.inputs
        return BiplotSettings(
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
        label = self.given_clusters.names[subset - 1] if self.given_clusters else str(subset)
        return f"Cluster {subset}" if label == str(subset) else f"Cluster {subset} ({label})"


def read_study(inputs: BiplotInputs) -> BiplotStudy:
    schema, (features, no_traits) = inputs.dataset.schema, inputs.chosen_features()
    copied = [*(inputs.keep or ()), *inputs.roles]
    if inputs.keep is None:
        copied += row_ids(schema)
    copied = list(dict.fromkeys(copied))
    if repeated_ids := _copies_of_ids(inputs, features):
        features = [name for name in features if name not in repeated_ids]
    target, roles = inputs.target, [inputs.target, inputs.time]
    columns = unit_columns(schema, inputs.fold_group, features, roles)
    proof_columns = whole_plot_columns(schema, features)
    needed = [*features, *copied, *proof_columns, *(columns.names if target else ())]
    table = open_table(inputs, "dataset", needed)
    if passed_over := [*repeated_ids, *no_traits]:
        table.notes.append(
            f"Left out as ids, counts or coordinates: {quoted(passed_over)}. To use one as a "
            "feature, name it in 'features'."
        )
    optional_features = [name for name in features if not inputs.is_named(name)]
    found = rows_to_map(
        table, features, target, inputs.max_row_loss, optional_features, proof_columns
    )
    samples, warnings = scale_samples(found)
    group, time = (
        table.labels(name).take(found.rows).blanks_as(BLANK_NAME) if name else None
        for name in (inputs.group, inputs.time)
    )
    units = validation_units(table, found, target, columns) if target else None
    if units and not inputs.fold_group and len(units.names) == len(found.rows):
        units = None  # shuffled folds do the same
    given_clusters = None
    if inputs.labels:
        labels = table.labels(inputs.labels).take(found.rows)
        table.require_filled(inputs.labels, labels.blank, found.rows)
        given_clusters = labels_as_clusters(labels)
    if units and inputs.keep is None:  # what repeats says which sample a row is, by any name
        parts = units.column.split(" + ")
        copied += [name for name in columns.names if name in parts and name not in copied]
    own = pl.DataFrame([table.frame[name] for name in copied])
    own = own[found.rows] if copied else own
    return BiplotStudy(
        inputs=inputs,
        samples=samples,
        copied=own,
        group=group,
        time=time,
        units=units,
        given_clusters=given_clusters,
        notes=[*table.notes, *warnings],
    )


def _copies_of_ids(inputs: BiplotInputs, features: list[str]) -> list[str]:
    """Features that repeat an id under another heading, as the key of a joined table does."""
    schema = inputs.dataset.schema
    whole = {column.name for column in schema.columns if column.type != "number"}
    suspects = [name for name in features if name in whole and not inputs.is_named(name)]
    if not suspects or not (ids := row_ids(schema)):
        return []
    frame = inputs.dataset.load(list(dict.fromkeys([*suspects, *ids])))
    return copies_of_ids([frame[name] for name in suspects], [frame[name] for name in ids])
