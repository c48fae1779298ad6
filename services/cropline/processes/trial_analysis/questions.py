"""Ask where the table shows a design that its headings do not name."""

from collections.abc import Iterator
from typing import Any

from cropline.errors import AmbiguousInput, Choice, Question
from cropline.methods.preparation.labels import Labels, is_function_of
from cropline.methods.trials import hidden_design
from cropline.methods.trials.fields import Field, TrialColumns
from cropline.processes.common.headings import columns_matching
from cropline.processes.common.trial_headings import ENTRIES, PLANT_IDS, PLOT_IDS
from cropline.processes.trial_analysis.field_book import JoinedTables
from cropline.processes.trial_analysis.inputs import TrialInputs
from cropline.processes.trial_analysis.roles import Roles

MOST_CHOICES = 6
MOST_RATES = 20


def ask_about_entries(
    inputs: TrialInputs, roles: Roles, tables: JoinedTables, environments: Labels | None
) -> None:
    """Raise a question if entry numbers name the genotypes, since they may start again."""
    column = roles.genotype[0]
    if (
        inputs.genotype
        or not environments
        or column not in columns_matching(roles.schema, *ENTRIES)
    ):
        return
    entries = Labels.combined([environments, tables.labels(column)])
    names = [
        name
        for name, labels in unused_labels(roles, tables, texts_only=True)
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
    columns: TrialColumns,
    fields: list[Field],
) -> None:
    """Raise a question if an unused column looks like a treatment, a site, a plot or a block."""
    if "rep" in columns.design:
        _ask_about_reps(inputs, roles, fields)
    design = hidden_design.KnownDesign(columns, fields)
    lacks_blocks = not inputs.names_design and "block" not in columns.design
    has_plots = len(columns.positions) == 2 or _has_plot_ids(inputs, roles)
    may_be_samples = design.has_repeats and not has_plots and inputs.repeats != "none"
    for name, labels in unused_labels(roles, tables):
        if design.already_has(labels):
            continue
        if design.looks_like_factor(labels):
            raise _about_factor(inputs, roles, columns, name, may_be_samples)
        if may_be_samples and design.looks_like_plots(labels):
            choices = [Choice(f"'{name}' is the plot", {"plot": [name], "repeats": "mean"})]
            raise _about_samples(f"Several rows share each '{name}'", choices)
        if lacks_blocks and design.looks_like_blocks(labels):
            raise _about_blocks(inputs, roles, name)
    for name, labels in possible_rates(roles, tables) if design.has_repeats else ():
        if design.looks_like_factor(labels):
            raise _about_factor(inputs, roles, columns, name, may_be_samples)
    if may_be_samples and "rep" in columns.design:
        plot = [*roles.genotype, *(roles.design[r] for r in ("rep", "block") if r in roles.design)]
        choices = [Choice("They are samples of one plot", {"plot": plot, "repeats": "mean"})]
        raise _about_samples("Each genotype has several rows in a rep", choices)


def _has_plot_ids(inputs: TrialInputs, roles: Roles) -> bool:
    pots = columns_matching(roles.schema, *PLOT_IDS, PLANT_IDS[0])
    return bool(inputs.plot) or any(name in pots for name in roles.plots)


def unused_labels(
    roles: Roles, tables: JoinedTables, *, texts_only: bool = False
) -> Iterator[tuple[str, Labels]]:
    """The columns that could hold labels, and that have no role which was asked for."""
    for column in roles.schema.columns:
        can_label = column.type == "text" or (column.type != "number" and not texts_only)
        if can_label and column.name in roles.spare:
            yield column.name, tables.labels_as_typed(column.name)


def possible_rates(roles: Roles, tables: JoinedTables) -> Iterator[tuple[str, Labels]]:
    """Unnamed columns of decimal numbers with few values, as the rates of a fertiliser have."""
    for column in roles.schema.columns:
        is_decimal = column.type == "number" and column.name in roles.spare
        if is_decimal and tables.cells(column.name).n_unique() <= MOST_RATES:
            yield column.name, tables.labels_as_typed(column.name)


def _ignoring(inputs: TrialInputs, name: str) -> Choice:
    return Choice("Ignore it", {"exclude": [*(inputs.exclude or ()), name]})


def _about_factor(
    inputs: TrialInputs, roles: Roles, columns: TrialColumns, name: str, may_be_samples: bool
) -> AmbiguousInput:
    sites = columns.environments.column.split(" + ") if columns.environments else []
    # Each environment is fitted by itself, which also suits the levels of a second treatment.
    what = "a site, a year or a second treatment" if columns.treatments else "a site or a year"
    answers: dict[str, dict[str, Any]] = {what: {"environment": [*sites, name]}}
    if not columns.treatments:
        answers["a treatment"] = {"treatment": name}
    if "rep" not in columns.design:
        answers["the rep"] = {**roles.design, "rep": name}
    elif may_be_samples:
        plot = [*roles.genotype, roles.design["rep"]]
        answers["a sample within a plot"] = {"plot": plot, "repeats": "mean"}
    if any(c.name == name and c.type == "integer" for c in roles.schema.columns):
        for axis in ("row", "column"):
            if axis not in columns.design:
                answers[f"the plot's {axis}"] = {**roles.design, axis: name}
    choices = [Choice(f"It is {words}", given) for words, given in answers.items()]
    offered = {role for given in answers.values() for role in given} - {*roles.design}
    free_roles = [r for r in ("environment", "treatment", "rep", "row", "column") if r in offered]
    return AmbiguousInput(
        f"Every genotype occurs under each level of '{name}', so it looks like a part of the "
        f"design. Name it in {', '.join(map(repr, free_roles))}, or else in 'exclude'.",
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
        and hidden_design.rep_may_be_occurrence_number(layout.genotypes, layout.reps)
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
