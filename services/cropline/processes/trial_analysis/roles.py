"""Which column plays which part, going by the inputs and the tables' headings alone."""

from collections.abc import Collection
from dataclasses import dataclass

from cropline.errors import BadInput, about_input
from cropline.formats.tables.schema import ColumnSchema, TableSchema
from cropline.formats.tables.usual_headings import DATES
from cropline.methods.preparation.column_names import name_key
from cropline.methods.trials.names import FEATURES
from cropline.phrases import quoted
from cropline.processes.columns import find_column, find_columns, refuse_typos
from cropline.processes.common import trial_headings as usual
from cropline.processes.common.headings import columns_matching, first_present_column
from cropline.processes.trial_analysis.inputs import TrialInputs

DESIGN = {"rep": usual.REPS, "block": usual.BLOCKS, "row": usual.ROWS, "column": usual.COLUMNS}


@dataclass(frozen=True)
class Roles:
    """The columns for each part. Where there are several candidates, the cells decide later."""

    schema: TableSchema  # the dataset's columns, and then those that only the field book has
    plots: list[str]
    dates: list[str]
    genotype: list[str]
    environment: list[str]
    treatment: list[str]
    design: dict[str, str]
    unused_design: list[str]
    check_column: str | None
    sowing_column: str | None
    in_book: dict[str, str]  # the field book's heading for each column that it has
    spare: set[str]  # columns with no role, and those that are traits only by default
    traits: list[str]
    target: str | None
    lower_is_better: set[str]  # traits, and features by their own names
    levels: dict[str, float]


def find_roles(inputs: TrialInputs) -> Roles:
    _refuse_observations(inputs)
    schema, in_book = _both_tables(inputs)
    with about_input("exclude"):
        taken = set(find_columns(schema, inputs.exclude or ()))
    taken |= {column.name for column in schema.columns if column.missing == schema.rows}

    def named(role: str, *, numeric: bool = False) -> list[str]:
        given = getattr(inputs, role) or []
        with about_input(role):
            if isinstance(given, str):
                return [find_column(schema, given, numeric=numeric)]
            return find_columns(schema, given, numeric=numeric)

    given = {role: named(role) for role in ("genotype", "environment", "treatment", "rep", "block")}
    plots = named("plot")
    given |= {role: named(role, numeric=True) for role in ("row", "column", "target")}
    taken |= {name for names in given.values() for name in names}

    def headed(*patterns: str, among: TableSchema = schema) -> list[str]:
        return columns_matching(among, *patterns, besides=taken)

    if not (genotypes := given["genotype"] or headed(*usual.GENOTYPES)[:1]):
        raise BadInput(
            "Give 'genotype', the column that names each plot's variety"
            f"{'' if in_book else ', or a field book that has one'}. There are "
            f"{quoted([*in_book] or [column.name for column in schema.columns])}."
        )
    own = inputs.dataset.schema
    plots = plots or headed(*usual.PLOT_IDS, among=own)
    plots = plots or headed(*usual.PLANT_IDS, among=own)[:1]
    if inputs.field_book:
        plots = plots or headed("image", among=own)[:1]  # a table of photographs has no other id
    if inputs.field_book and not plots:
        raise BadInput("Give 'plot', the table's column by which to look up the 'field_book'.")
    dates = [inputs.date] if inputs.date else headed(*DATES, *usual.DAYS, *usual.FLIGHTS, among=own)
    found = _usual_design(schema, taken)
    if inputs.field_book:
        # If the book has both positions, both are used: a drawn grid may have its axes swapped.
        theirs = _usual_design(
            TableSchema(rows=0, columns=[c for c in schema.columns if c.name in in_book]), taken
        )
        if theirs.keys() >= {"row", "column"}:
            found |= theirs
    design = {role: given[role][0] for role in DESIGN if given[role]}
    unused = [name for role, name in found.items() if design and role not in design]
    design = design or found
    if inputs.model == "spatial" and not design.keys() >= {"row", "column"}:
        raise BadInput("The spatial model needs 'row' and 'column', the plots' positions.")
    environment = given["environment"] or headed(*usual.ENVIRONMENTS)
    treatment = given["treatment"] or headed(*usual.TREATMENT_NAMES)[:1]
    if inputs.control is not None and not treatment:
        raise BadInput("'control' is a value of 'treatment'. Name that column too.")
    checks = inputs.checks or []
    check_column = first_present_column(schema, checks[0]) if len(checks) == 1 else None

    sowing = next(iter(headed(*usual.SOWING_DATES)), None)
    taken |= {name for name, theirs in in_book.items() if theirs == inputs.field_book_plot}
    taken |= {*plots, *dates[:1], *genotypes, *design.values(), *environment, *treatment}
    traits = _traits(inputs, schema, {*taken, check_column}, named("traits", numeric=True))
    traits = list(dict.fromkeys([*given["target"], *traits]))
    asked_for = {*given["target"], *(traits if inputs.traits else ()), check_column, *unused}
    spare = {column.name for column in schema.columns} - taken - asked_for
    spare -= set(headed(*usual.SOWING_DATES))
    if not traits:
        raise BadInput("The tables hold no trait. Name the columns of numbers in 'traits'.")
    with about_input("level"):
        by_trait = inputs.level if isinstance(inputs.level, dict) else {}
        levels = {find_column(schema, name): value for name, value in by_trait.items()}
    if isinstance(inputs.level, float):
        levels = dict.fromkeys(traits, inputs.level)
    return Roles(
        schema=schema,
        plots=plots,
        dates=dates,
        genotype=genotypes,
        environment=environment,
        treatment=treatment,
        design=design,
        unused_design=unused,
        check_column=check_column,
        sowing_column=sowing,
        in_book=in_book,
        spare=spare,
        traits=traits,
        target=next(iter(given["target"]), None),
        lower_is_better=_lower_is_better(inputs, schema, traits),
        levels=levels,
    )


def _refuse_observations(inputs: TrialInputs) -> None:
    schema = inputs.dataset.schema
    is_long = columns_matching(schema, *usual.TRAIT_NAMES) and columns_matching(schema, "value")
    if is_long and inputs.traits is None:
        raise BadInput(
            "The table has a row for each observation, with its trait in a column. Put it through "
            "'reshape-table' first, and use the result here."
        )


def _both_tables(inputs: TrialInputs) -> tuple[TableSchema, dict[str, str]]:
    """Every column once, and the field book's heading for those that it has."""
    own = inputs.dataset.schema
    if not inputs.field_book:
        return own, {}
    book = inputs.field_book.schema
    filled = {name_key(c.name): c for c in book.columns if c.missing < book.rows}
    kept = [c for c in own.columns if c.missing < own.rows or name_key(c.name) not in filled]
    in_book = {c.name: filled.pop(key).name for c in kept if (key := name_key(c.name)) in filled}
    ignored = {name_key(name) for name in inputs.exclude or ()}
    for kind in (*usual.ENVIRONMENT_KINDS, usual.TREATMENT_NAMES):
        ours, theirs = (
            [name for name in columns_matching(schema, *kind) if name_key(name) not in ignored]
            for schema in (own, book)
        )
        if ours and theirs and in_book.keys().isdisjoint(ours) and name_key(theirs[0]) in filled:
            in_book[ours[0]] = filled.pop(name_key(theirs[0])).name
    # Their empty cells were counted among the book's rows.
    added = [column.model_copy(update={"missing": 0}) for column in filled.values()]
    in_book |= {column.name: column.name for column in added}
    return TableSchema(rows=own.rows, columns=kept + added), in_book


def _usual_design(schema: TableSchema, taken: Collection[str]) -> dict[str, str]:
    def first(patterns: tuple[str, ...]) -> str | None:
        return next(iter(columns_matching(schema, *patterns, besides=taken)), None)

    found = {role: first(patterns) for role, patterns in DESIGN.items()}
    # A range is whichever direction has no name of its own.
    for role in ("row", "column"):
        if not found[role]:
            found[role] = first(usual.RANGES)
            break
    whole = {column.name for column in schema.columns if column.type == "integer"}
    if not (found["row"] or found["column"]) and {first(("x",)), first(("y",))} <= whole:
        found |= {"row": first(("y",)), "column": first(("x",))}
    for role in ("row", "column"):
        if name := found[role]:
            with about_input(role):
                find_column(schema, name, numeric=True)
    return {role: name for role, name in found.items() if name}


def _traits(
    inputs: TrialInputs, schema: TableSchema, taken: Collection[str | None], given: list[str]
) -> list[str]:
    if inputs.traits is not None:
        empty = {column.name for column in schema.columns if column.missing == schema.rows}
        return [name for name in given if name not in taken or name in empty]
    names = {column.name for column in schema.columns}
    columns = [
        c for c in schema.columns if c.name not in taken and usual.is_trait_heading(c.name, names)
    ]
    refuse_typos(columns)
    return [column.name for column in columns if column.holds_numbers]


def _lower_is_better(inputs: TrialInputs, schema: TableSchema, traits: list[str]) -> set[str]:
    if not inputs.lower_is_better:
        return set()
    features = [f"{trait}_{feature}" for trait in traits for feature in FEATURES]
    names = dict.fromkeys([*(column.name for column in schema.columns), *features])
    columns = [ColumnSchema(name=name, type="number", missing=0) for name in names]
    with about_input("lower_is_better"):
        return set(find_columns(TableSchema(rows=0, columns=columns), inputs.lower_is_better))
