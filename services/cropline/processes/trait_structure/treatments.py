"""Read a trial's treatments and plants, and find its control."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.complete_rows import CompleteRows
from cropline.methods.preparation.ids import id_keys
from cropline.methods.preparation.labels import Labels, match_labels
from cropline.phrases import quoted

# Patterns for whole names, less their spaces. The surest comes first: "irrigated" beside "control"
# is a treatment.
CONTROL_NAMES = (
    r"controls?|ctrl|ctl|ck|check|untreated|mock",
    r"ww|(well)?watered|irrigated|normal|optimal|optimum|(no|non|un)(stress(ed)?|drought)|0|false"
    r"|none",
)
STRESS_NAMES = r".*(drought|stress|deficit).*|dry|rainfed|salt|saline|heat|treated|d|ds|ws|wd"
MAX_TREATMENTS = 50


@dataclass(frozen=True)
class Design:
    """The complete rows, with each one's treatment and replicate."""

    samples: CompleteRows
    treatments: Labels | None
    units: Labels | None
    notes: list[Note]


@dataclass(frozen=True)
class Trial:
    control: str
    unit: str | None  # the columns whose rows were averaged
    plants: dict[str, np.ndarray]  # by treatment, the control included: replicates by traits
    warnings: list[str]


def control_level(treatments: Labels, given: str | None) -> tuple[str, list[str]]:
    """The control among the treatments, and a warning if it had to be assumed."""
    levels = treatments.names
    found = f"'{treatments.column}' holds {quoted(levels) or 'nothing'}"
    if not 2 <= len(levels) <= MAX_TREATMENTS:
        raise BadInput(f"A ranking needs 2 to {MAX_TREATMENTS} treatments, and {found}.")
    choices = [Choice(f"The control is '{level}'", {"control": level}) for level in levels]
    which = Question("control", choices, table="dataset")
    if given is not None:
        if match := match_labels(id_keys(pl.Series([given])), levels)[0]:
            return match, []
        raise AmbiguousInput(
            f"The 'control' is '{given}', but {found}. Choose one of those.", which
        )
    for pattern in CONTROL_NAMES:
        if len(named := _called(pattern, levels)) == 1:
            return named[0], []
    if len(levels) > 2:
        raise AmbiguousInput(f"{found}. Say which is the 'control'.", which)
    if len(stressed := _called(STRESS_NAMES, levels)) == 1:
        return next(level for level in levels if level not in stressed), []
    return min(levels), [
        f"'{min(levels)}' was taken as the control. The ranking is the same either way; "
        "give 'control' to turn the signs round."
    ]


def _called(pattern: str, levels: list[str]) -> list[str]:
    return [name for name in levels if re.fullmatch(pattern, re.sub(r"[\s._-]", "", name.lower()))]


def read_trial(
    values: np.ndarray, treatments: Labels, units: Labels | None, control: str | None
) -> Trial:
    """Each replicate's mean of every trait. Without `units`, each row is one."""
    control, warnings = control_level(treatments, control)
    replicates = units.codes if units else np.arange(len(values))
    placed = ~treatments.blank & (replicates >= 0)
    if unplaced := np.count_nonzero(~placed):
        warnings.append(
            f"{unplaced:,} rows lack a treatment or a plant, and are not in the ranking."
        )
    rows = pl.from_numpy(values, orient="row").with_columns(
        treatment=treatments.codes, unit=replicates
    )
    means = rows.filter(placed).group_by("treatment", "unit", maintain_order=True).mean()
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
    return Trial(control, units.column if units else None, groups, warnings)
