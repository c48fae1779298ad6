"""Ask where the table shows a design that its headings do not name."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from cropline.errors import AmbiguousInput, Choice, Question
from cropline.methods.preparation.labels import Labels, commonest_names, is_function_of
from cropline.methods.trials import hidden_design
from cropline.methods.trials.fields import Field, TrialColumns
from cropline.phrases import quoted
from cropline.processes.common.headings import headed_columns
from cropline.processes.common.trial_headings import ENTRIES, PLANT_IDS, PLOT_IDS
from cropline.processes.trial_analysis.field_book import JoinedTables
from cropline.processes.trial_analysis.inputs import TrialInputs
from cropline.processes.trial_analysis.roles import Roles

MOST_CHOICES = 6


def with_one_spelling(inputs: TrialInputs, tables: JoinedTables, genotypes: Labels) -> Labels:
    """A mark between two numbers counts, since 1-12 and 11-2 are different lines."""
    names = genotypes.name_series
    keys = names.str.replace_all(r"[\s_-]+", "-").str.replace_all(r"(\p{L})-", "$1")
    if keys.n_unique() == len(keys) or inputs.genotype_spelling == "keep":
        return genotypes
    if inputs.genotype_spelling is None:
        spellings = pl.DataFrame({"name": names, "key": keys})
        alike = spellings.filter(keys.is_duplicated()).sort("key")["name"].to_list()
        answers = {"merge": "They are the same", "keep": "They are different"}
        choices = [Choice(words, {"genotype_spelling": key}) for key, words in answers.items()]
        raise AmbiguousInput(
            f"Some genotypes differ only in a space or a hyphen: {quoted(alike)}. Set "
            "genotype_spelling=merge if they are the same, or keep if they are different.",
            Question("genotype_spelling", choices),
        )
    return tables.dataset.respelt(genotypes, commonest_names(genotypes, keys))


def ask_about_entries(
    inputs: TrialInputs, roles: Roles, tables: JoinedTables, environments: Labels | None
) -> None:
    """Entry 7 of one trial may or may not be entry 7 of the next."""
    column = roles.genotype[0]
    if inputs.genotype or not environments or column not in headed_columns(roles.schema, *ENTRIES):
        return
    entries = Labels.combined([environments, tables.labels(column)])
    names = [
        name
        for name, labels in _unused(roles, tables, texts_only=True)
        if is_function_of(labels.codes, entries.codes)
        and len(labels.names) >= len(entries.names) / len(environments.names)
    ]
    choices = [Choice(f"'{name}' names the lines", {"genotype": [name]}) for name in names]
    choices += [
        Choice("An entry is the same line everywhere", {"genotype": [column]}),
        Choice("Entries start again", {"genotype": [*environments.column.split(" + "), column]}),
    ]
    raise AmbiguousInput(
        f"The numbers in '{column}' may start again in each '{environments.column}'. Give "
        f"'genotype': a column of names, or '{column}' if a number is the same line everywhere, or "
        "both columns if it is not.",
        Question("genotype", choices[-MOST_CHOICES:]),
    )


def ask_about_design(
    inputs: TrialInputs,
    roles: Roles,
    tables: JoinedTables,
    records: TrialColumns,
    fields: list[Field],
) -> None:
    rows = np.concatenate([field.rows for field in fields])
    field_of = np.repeat(np.arange(len(fields)), [len(field.rows) for field in fields])
    genotypes = _together(field_of, records.genotypes.codes[rows])
    reps = field_of
    if "rep" in records.design:
        reps = _together(field_of, records.design["rep"].codes[rows])
        _ask_about_reps(inputs, roles, fields)
    cells = _together(genotypes, reps)
    lacks_blocks = not inputs.names_design and "block" not in records.design
    is_repeated = hidden_design.mostly_repeated(cells)
    has_plots = len(records.positions) == 2 or _has_plot_ids(inputs, roles)
    may_be_samples = is_repeated and not has_plots and inputs.repeats != "none"
    for name, labels in _unused(roles, tables):
        levels = labels.codes[rows]
        if is_function_of(levels, genotypes):
            continue
        if any(_is_same(levels, part.codes[rows]) for part in records.design.values()):
            continue
        if is_repeated and hidden_design.crosses(cells, levels):
            raise _about_factor(inputs, roles, records, name, may_be_samples)
        is_plot = is_function_of(genotypes, _together(field_of, levels))
        if may_be_samples and is_plot and hidden_design.makes_equal_groups(field_of, levels, 2):
            choices = [Choice(f"'{name}' is the plot", {"plot": [name], "repeats": "mean"})]
            raise _about_samples(f"Several rows share each '{name}'", choices)
        if lacks_blocks and not is_plot and hidden_design.makes_equal_groups(reps, levels, 3):
            raise _about_blocks(inputs, roles, name)
    if may_be_samples and "rep" in records.design:
        plot = [*roles.genotype, *(roles.design[r] for r in ("rep", "block") if r in roles.design)]
        choices = [Choice("They are samples of one plot", {"plot": plot, "repeats": "mean"})]
        raise _about_samples("Each genotype has several rows in a rep", choices)


def _together(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(np.unique(first * (second.max() + 2) + second + 1, return_inverse=True)[1])


def _is_same(first: np.ndarray, second: np.ndarray) -> bool:
    return is_function_of(first, second) and is_function_of(second, first)


def _has_plot_ids(inputs: TrialInputs, roles: Roles) -> bool:
    pots = headed_columns(roles.schema, *PLOT_IDS, PLANT_IDS[0])
    return bool(inputs.plot) or any(name in pots for name in roles.plots)


def _unused(
    roles: Roles, tables: JoinedTables, *, texts_only: bool = False
) -> Iterator[tuple[str, Labels]]:
    """The columns that could hold labels, and that have no role which was asked for."""
    for column in roles.schema.columns:
        can_label = column.type == "text" or (column.type != "number" and not texts_only)
        if can_label and column.name in roles.spare:
            yield column.name, tables.labels_as_typed(column.name)


def _ignoring(inputs: TrialInputs, name: str) -> Choice:
    return Choice("Ignore it", {"exclude": [*(inputs.exclude or ()), name]})


def _about_factor(
    inputs: TrialInputs, roles: Roles, records: TrialColumns, name: str, may_be_samples: bool
) -> AmbiguousInput:
    sites = records.environments.column.split(" + ") if records.environments else []
    answers: dict[str, dict[str, Any]] = {"a site or a year": {"environment": [*sites, name]}}
    if not records.treatments:
        answers["a treatment"] = {"treatment": name}
    if "rep" not in records.design:
        answers["the rep"] = {**roles.design, "rep": name}
    elif may_be_samples:
        plot = [*roles.genotype, roles.design["rep"]]
        answers["a sample within a plot"] = {"plot": plot, "repeats": "mean"}
    choices = [Choice(f"It is {words}", given) for words, given in answers.items()]
    return AmbiguousInput(
        f"Every genotype occurs under each level of '{name}', so it looks like a part of the "
        "design. Name it in 'environment', 'treatment' or 'rep', or else in 'exclude'.",
        Question("environment", [*choices, _ignoring(inputs, name)]),
    )


def _about_blocks(inputs: TrialInputs, roles: Roles, name: str) -> AmbiguousInput:
    choices = [Choice("It is the block", {**roles.design, "block": name}), _ignoring(inputs, name)]
    return AmbiguousInput(
        f"'{name}' cuts the trial into groups of one size, as blocks do. Name it in 'block', with "
        "the rest of the design, or else in 'exclude'.",
        Question("block", choices),
    )


def _about_samples(sign: str, choices: list[Choice]) -> AmbiguousInput:
    return AmbiguousInput(
        f"{sign}. Samples of one plot are no replicates: give 'plot' and set repeats=mean to "
        "average them. If each row is a plot of its own, set repeats=none.",
        Question("repeats", [*choices, Choice("Each row is a plot", {"repeats": "none"})]),
    )


def _ask_about_reps(inputs: TrialInputs, roles: Roles, fields: list[Field]) -> None:
    layouts = (field.layout for field in fields if not inputs.rep)
    if any(
        layout.reps is not None
        and hidden_design.may_count_occurrences(layout.genotypes, layout.reps)
        for layout in layouts
    ):
        name = roles.design["rep"]
        choices = [
            Choice("It only counts a genotype's plots", _ignoring(inputs, name).inputs),
            Choice("Each rep is a part of the field", dict(roles.design)),
        ]
        raise AmbiguousInput(
            f"Most genotypes are only in the first '{name}', so it may only count each genotype's "
            "plots. If so, name it in 'exclude'. If reps are parts of the field, name it in 'rep', "
            "with the rest of the design.",
            Question("rep", choices),
        )
