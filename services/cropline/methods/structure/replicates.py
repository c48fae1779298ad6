"""Average a trial's rows into one for each replicate, by treatment, and find its control."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.complete_rows import CompleteRows
from cropline.methods.preparation.controls import control_by_name, find_control
from cropline.methods.preparation.labels import Labels
from cropline.phrases import quoted

MAX_TREATMENTS = 50


@dataclass(frozen=True)
class TreatedRows:
    """The complete rows, with each one's treatment and replicate."""

    samples: CompleteRows
    treatments: Labels | None
    units: Labels | None
    notes: list[Note]


@dataclass(frozen=True)
class ReplicateMeans:
    control: str
    unit: str | None  # the columns whose rows were averaged
    by_treatment: dict[str, np.ndarray]  # replicates by traits; the control is included
    warnings: list[str]

    @property
    def treated(self) -> dict[str, np.ndarray]:
        return {name: means for name, means in self.by_treatment.items() if name != self.control}


def choose_control(treatments: Labels, given: str | None) -> tuple[str, list[str]]:
    """The control among the treatments, and a warning if it had to be assumed."""
    levels = treatments.names
    if not 2 <= len(levels) <= MAX_TREATMENTS:
        raise BadInput(
            f"A ranking needs 2 to {MAX_TREATMENTS} treatments, and '{treatments.column}' holds "
            f"{quoted(levels) or 'nothing'}."
        )
    if given is not None or len(levels) > 2 or control_by_name(levels):
        return find_control(treatments, given), []
    return min(levels), [
        f"'{min(levels)}' was taken as the control. The ranking is the same either way; "
        "give 'control' to turn the signs round."
    ]


def replicate_means(
    values: np.ndarray, treatments: Labels, units: Labels | None, control: str | None
) -> ReplicateMeans:
    """Each replicate's mean of every trait. Without `units`, each row is one."""
    control, warnings = choose_control(treatments, control)
    replicates = units.codes if units else np.arange(len(values))
    is_usable = ~treatments.blank & (replicates >= 0)
    if unusable := np.count_nonzero(~is_usable):
        warnings.append(
            f"{unusable:,} rows lack a treatment or a plant, and are not in the ranking."
        )
    rows = pl.from_numpy(values, orient="row").with_columns(
        treatment=treatments.codes, unit=replicates
    )
    means = rows.filter(is_usable).group_by("treatment", "unit", maintain_order=True).mean()
    if means["unit"].is_duplicated().any():
        warnings.append(
            "Some plant names occur under several treatments, and were taken as different plants."
        )
    groups = {
        name: means.filter(treatment=code).drop("treatment", "unit").to_numpy()
        for code, name in enumerate(treatments.names)
    }
    if few := [name for name, group in groups.items() if len(group) < 2]:
        groups = {name: group for name, group in groups.items() if name not in few}
        problem = f"An effect needs two plants of each treatment, and {quoted(few)} has fewer."
        if units:
            problem += f" Rows with the same '{units.column}' count as one; see 'plant'."
        if control in few or len(groups) < 2:
            raise BadInput(problem)
        warnings.append(problem)
    return ReplicateMeans(control, units.column if units else None, groups, warnings)
