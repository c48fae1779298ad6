"""Read a trial's treatments and plants, and find its control."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.errors import BadInput, quoted
from cropline.methods.preparation.ids import id_keys
from cropline.methods.preparation.labels import one_spelling

# Patterns for whole names, less their spaces. The surest comes first: "irrigated" beside "control"
# is a treatment.
CONTROL_NAMES = (
    r"controls?|ctrl|ctl|ck|check|untreated|mock",
    r"ww|(well)?watered|irrigated|normal|optimal|optimum|(no|non|un)(stress(ed)?|drought)|0|false",
)
STRESS_NAMES = r".*(drought|stress|deficit).*|dry|rainfed|salt|saline|heat|treated|d|ds|ws|wd"
MAX_TREATMENTS = 50


@dataclass(frozen=True)
class Trial:
    control: str
    plants: dict[str, np.ndarray]  # by treatment, the control included: plants by traits
    warnings: list[str]


def control_level(cells: pl.Series, given: str | None) -> tuple[str, list[str]]:
    """The control among the treatments, and a warning if it had to be assumed."""
    levels = one_spelling(cells.alias("")).drop_nulls().unique(maintain_order=True).to_list()
    found = f"'{cells.name}' holds {quoted(levels) or 'nothing'}"
    if not 2 <= len(levels) <= MAX_TREATMENTS:
        raise BadInput(f"A ranking needs 2 to {MAX_TREATMENTS} treatments, and {found}.")
    if given is not None:
        wanted = (id_keys(pl.Series([given]))[0] or "").lower()
        if match := [level for level in levels if level.lower() == wanted]:
            if given in match:  # among AA, Aa and aa
                return given, []
            return match[0], []
        raise BadInput(f"The 'control' is '{given}', but {found}. Choose one of those.")
    for pattern in CONTROL_NAMES:
        if len(named := _called(pattern, levels)) == 1:
            return named[0], []
    if len(levels) > 2:
        raise BadInput(f"{found}. Say which is the 'control'.")
    if len(stressed := _called(STRESS_NAMES, levels)) == 1:
        return next(level for level in levels if level not in stressed), []
    return min(levels), [
        f"'{min(levels)}' was taken as the control. The ranking is the same either way; "
        "give 'control' to turn the signs round."
    ]


def _called(pattern: str, levels: list[str]) -> list[str]:
    return [name for name in levels if re.fullmatch(pattern, re.sub(r"[\s._-]", "", name.lower()))]


def read_trial(
    values: np.ndarray, treatments: pl.Series, plants: pl.Series | None, control: str | None
) -> Trial:
    """Each plant's mean of every trait. Without `plants`, each row is a plant."""
    control, warnings = control_level(treatments, control)
    treatments = one_spelling(treatments.alias(""))
    rows = (
        pl.from_numpy(values, orient="row")
        .with_columns(
            treatment=treatments,
            plant=pl.row_index() if plants is None else one_spelling(plants).alias(""),
        )
        .drop_nulls()
    )
    if unplaced := len(values) - rows.height:
        warnings.append(
            f"{unplaced:,} rows lack a treatment or a plant, and are not in the ranking."
        )
    means = rows.group_by("treatment", "plant", maintain_order=True).mean()
    if means["plant"].is_duplicated().any():
        warnings.append(
            "Some plant names occur under several treatments, and were taken as different plants."
        )
    groups = {
        str(name): group.drop("treatment", "plant").to_numpy()
        for (name,), group in means.partition_by("treatment", as_dict=True).items()
    }
    few = [
        level
        for level in treatments.drop_nulls().unique(maintain_order=True)
        if len(groups.get(level, ())) < 2
    ]
    groups = {name: group for name, group in groups.items() if name not in few}
    if few:
        problem = f"An effect needs two plants of each treatment, and {quoted(few)} has fewer."
        if plants is not None:
            problem += f" Rows with the same '{plants.name}' count as one; see 'plant'."
        if control in few or len(groups) < 2:
            raise BadInput(problem)
        warnings.append(problem)
    return Trial(control, groups, warnings)
