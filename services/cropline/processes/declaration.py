"""A process is declared once; its route, schema, flags and reference page follow from that."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field

from cropline.processes.columns import ColumnOf
from cropline.processes.sources import FileInput
from cropline.reports.content import Term

OutputKind = Literal["value", "table", "figure", "page", "model", "plots", "graph", "images"]

Seed = Annotated[
    int,
    Field(
        ge=0,
        lt=2**32,
        title="Random seed",
        description="The same inputs and seed give the same numbers.",
    ),
]


class _Absent:
    """A descriptor that hides an inherited attribute."""

    def __get__(self, *_: object) -> None:
        raise AttributeError


# ABCMeta gives every model a method `register`, which pydantic would take for the default of an
# input of that name. Type checkers are spared the cure, as pydantic's metaclass has no public name.
if TYPE_CHECKING:
    _BaseModel = BaseModel
else:

    class _WithoutRegister(type(BaseModel)):
        register = _Absent()

    class _BaseModel(BaseModel, metaclass=_WithoutRegister, defer_build=True):
        pass


class Model(_BaseModel):
    """The base of all inputs. Prefix its subclasses' names, since OpenAPI lists them together."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def checked(self) -> Self:
        """Check the inputs against their files, raising BadInput; may return an amended copy.

        Runs at submission (or, after another job, at the start), once column names are matched.
        It runs in the API process, so it must be quick and import nothing heavy.
        """
        return self

    def prepare(self) -> object:
        """Read the tables' cells as the job will. An `AmbiguousInput` raised here is a 422.

        Runs at submission if the tables are small, so that their questions come at once. A job
        on a larger table fails with the same question.
        """
        return None


@dataclass(frozen=True)
class Output:
    kind: ClassVar[OutputKind]
    title: str
    description: str = ""  # also the caption in the report


class ValueOutput(Output):
    """Small JSON, returned inline."""

    kind = "value"


class TableOutput(Output):
    """A polars DataFrame."""

    kind = "table"


class FigureOutput(Output):
    """A Picture."""

    kind = "figure"


class PageOutput(Output):
    """HTML text."""

    kind = "page"


class ModelOutput(Output):
    """A StoredModel."""

    kind = "model"


class PlotsOutput(Output):
    """GeoJSON bytes, which can feed a plots input."""

    kind = "plots"


class GraphOutput(Output):
    """GraphML bytes."""

    kind = "graph"


class ImagesOutput(Output):
    """A list of files from `Context.keep`: a ZIP to download, and a set for another job."""

    kind = "images"


SUMMARY = ValueOutput("Summary", "The main numbers, the findings, and any warnings.")
REPORT = PageOutput("Report", "One self-contained HTML page.")
PROVENANCE = ValueOutput("Provenance", "Input checksums, parameters and versions.")
ADJUSTMENTS = TableOutput(
    "What was changed in your tables",
    "Each cell that was read as no data, label that was respelt, and row that was left out. There "
    "is no such output if nothing was changed.",
)
ADJUSTMENT_TERMS = {
    "input_row": Term("Row of the table", "Counted from 1, below the header."),
    "file_row": Term("Row of the file", "As a spreadsheet would number it."),
    "no_data_code": Term("Code for no data", "The number was read as an empty cell."),
    "respelt": Term("Respelt", "The label was merged with another spelling of it."),
    "incomplete_row": Term("Incomplete row", "The row was left out, for an empty cell."),
    "summary_row": Term("Summary row", "The row sums up others, and was left out."),
}


@dataclass(frozen=True)
class Process:
    """An analysis as the API, the command line and the console know it."""

    id: str
    title: str
    description: str
    inputs: type[Model]
    outputs: Mapping[str, Output]  # "table" and any others; the common ones are added
    steps: str  # the module with `start(inputs, context)`; only workers import it
    citation: str = ""
    libraries: tuple[str, ...] = ()  # whose versions the provenance records
    example: Mapping[str, Any] = field(default_factory=dict)
    # Inputs that are kept only until the job ends. `model_dump` is shown, so it must mask them.
    secret_inputs: tuple[str, ...] = ()
    # For the headings and the cells of its tables. A key may be a pattern, such as `*_median`.
    terms: Mapping[str, Term] = field(default_factory=dict)

    @cached_property
    def all_outputs(self) -> dict[str, Output]:
        """The process's own outputs and the common ones, in the order that lists show them."""
        outputs: dict[str, Output] = {"summary": SUMMARY, **self.outputs}
        if self.table_inputs:
            outputs["adjustments"] = ADJUSTMENTS
        return outputs | {"report": REPORT, "provenance": PROVENANCE}

    @cached_property
    def all_terms(self) -> dict[str, Term]:
        """The process's own terms, and those of the output `adjustments`."""
        return ADJUSTMENT_TERMS | dict(self.terms)

    @cached_property
    def file_inputs(self) -> dict[str, type[FileInput]]:
        return {
            name: part
            for name, part in self._type_parts()
            if isinstance(part, type) and issubclass(part, FileInput)
        }

    @cached_property
    def table_inputs(self) -> list[str]:
        return [name for name, given in self.file_inputs.items() if given.kind == "table"]

    @cached_property
    def column_inputs(self) -> dict[str, ColumnOf]:
        return {name: part for name, part in self._type_parts() if isinstance(part, ColumnOf)}

    @cached_property
    def schema(self) -> dict[str, Any]:
        """The JSON Schema of the inputs, with no references left in it."""
        return inline_references(self.inputs.model_json_schema())

    def result_title(self, output: str, job_name: str) -> str:
        """Such as "Joined rows, from Join two tables (west.csv)"."""
        title = self.all_outputs[output].title if output in self.all_outputs else output
        return f"{title}, from {self.title}" + (f" ({job_name})" if job_name else "")

    def _type_parts(self) -> Iterator[tuple[str, object]]:
        """Each input's name with every type and marker that is nested in its annotation."""
        for name, info in self.inputs.model_fields.items():
            pending = [info.annotation, *info.metadata]
            while pending:
                part = pending.pop()
                yield name, part
                pending.extend(get_args(part))


def inline_references(schema: dict[str, Any]) -> dict[str, Any]:
    """A JSON Schema with each `$ref` replaced by its definition."""
    return dict(_inline(schema, schema.pop("$defs", {})))


def _inline(node: Any, definitions: dict[str, Any]) -> Any:
    if isinstance(node, list):
        return [_inline(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    target = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else {}
    return {k: _inline(v, definitions) for k, v in {**target, **node}.items() if k != "$ref"}
