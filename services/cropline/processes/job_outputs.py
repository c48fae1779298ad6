"""From a process's result to its outputs, the common ones included, and to files."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import version
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import from_json, to_json

from cropline.files import File, MemoryFile
from cropline.formats.models import model_info, write_model
from cropline.formats.tables.schema import describe
from cropline.formats.tables.writing import write_table
from cropline.methods.preparation.adjustments import Adjustment, Note, adjustment_table, messages
from cropline.processes.declaration import Model, OutputKind, Process
from cropline.processes.display_names import in_screen_words, input_label
from cropline.processes.sources import SheetInput, Source
from cropline.processes.steps import Result
from cropline.reports.content import Report
from cropline.reports.page import Page, Section, render_page
from cropline.version import VERSION


@dataclass(frozen=True)
class Artifact:
    """One file of an output."""

    output: str
    file: File
    info: dict[str, Any] = field(default_factory=dict)


def finish(
    process: Process, inputs: Model, result: Result, wanted: Collection[str]
) -> dict[str, Any]:
    """The wanted outputs by name, in the order declared."""
    if undeclared := result.outputs.keys() - process.outputs.keys():
        raise KeyError(f"'{process.id}' made outputs that it does not declare: {undeclared}")
    made: dict[str, Any] = {
        name: _undefined_as_null(value) if isinstance(value, pl.DataFrame) else value
        for name, value in {"table": result.table, **result.outputs}.items()
        if value is not None
    }
    notes = [*_upload_warnings(process, inputs, result.retyped), *result.warnings]
    warnings = messages(notes)
    adjustments = [note for note in notes if isinstance(note, Adjustment)]
    if adjustments and ("adjustments" in wanted or "report" in wanted):
        made["adjustments"] = adjustment_table(adjustments)
    made["summary"] = _plain(
        {**result.summary, "findings": result.report.findings, "warnings": warnings}
    )
    made["provenance"] = _provenance(process, inputs, result)
    if "report" in wanted:
        made["report"] = _report(process, inputs, result.report, made, warnings)
    return {name: made[name] for name in process.all_outputs if name in made and name in wanted}


def _report(
    process: Process, inputs: Model, report: Report, made: dict[str, Any], warnings: Sequence[str]
) -> str:
    """The HTML report. It has the names that the console shows, where the summary has the API's."""
    sources = _sources(process, inputs)
    columns = {c["name"] for source in sources.values() for c in source.info.get("columns", ())}
    plain = partial(in_screen_words, process=process, users_words=columns)
    declared = process.all_outputs
    page = Page(
        title=process.title,
        inputs={input_label(process, name): s.title or s.name for name, s in sources.items()},
        findings=[plain(text) for text in report.findings],
        warnings=[plain(text) for text in dict.fromkeys(warnings)],
        sections=[
            Section(name, declared[name].title, plain(declared[name].description), made[name])
            for name in (*report.show, "adjustments")
            if name in made
        ],
        method=[plain(text) for text in report.method],
        terms=process.all_terms,
        citation=process.citation,
        provenance=made["provenance"],
    )
    return render_page(page)


def _sources(process: Process, inputs: Model) -> dict[str, Source]:
    return {name: given.source for name in process.file_inputs if (given := getattr(inputs, name))}


def _upload_warnings(process: Process, inputs: Model, retyped: Collection[str]) -> Iterator[Note]:
    """The warnings from reading each input. A call that uploads and runs has no others."""
    outdated = tuple(f"Column '{name}' was kept as text." for name in retyped)
    for name in process.file_inputs:
        given = getattr(inputs, name)
        # A sheet's cells are taken as they are, so warnings about it as a table do not apply.
        if not given or isinstance(given, SheetInput):
            continue
        for text in given.source.info.get("warnings", ()):
            if not text.startswith(outdated):
                yield f"'{given.name}': {text}"
        if rows := given.source.info.get("summary_rows"):
            yield Adjustment("", "summary_row", name, np.array(rows) - 1)


def artifacts(process: Process, outputs: dict[str, Any]) -> Iterator[Artifact]:
    """Every output's files. The first of each carries what is known about the output."""
    for name, value in outputs.items():
        kind = process.all_outputs[name].kind
        files, info = _as_files(name, kind, value)
        for position, file in enumerate(files):
            yield Artifact(name, file, {"kind": kind, **info} if position == 0 else {})


def _as_files(name: str, kind: OutputKind, value: Any) -> tuple[Sequence[File], dict[str, Any]]:
    match kind:
        case "value":
            content = _json(value)
            return [MemoryFile(f"{name}.json", content)], {"value": from_json(content)}
        case "table":
            file = MemoryFile(f"{name}.parquet", write_table(value, "parquet"))
            return [file], describe(value).model_dump()
        case "figure":
            return [MemoryFile(f"{name}.png", value.png), MemoryFile(f"{name}.svg", value.svg)], {}
        case "page":
            return [MemoryFile(f"{name}.html", value.encode())], {}
        case "model":
            return [MemoryFile(f"{name}.zip", write_model(value))], model_info(value)
        case "plots":
            return [MemoryFile(f"{name}.geojson", value)], {}
        case "graph":
            return [MemoryFile(f"{name}.graphml", value)], {}
        case "images":
            return value, {}


def _provenance(process: Process, inputs: Model, result: Result) -> dict[str, Any]:
    sources = _sources(process, inputs)
    parameters = inputs.model_dump(exclude=set(process.file_inputs)) | result.resolved
    return _plain(
        {
            "process": process.id,
            "inputs": {name: _source_provenance(source) for name, source in sources.items()},
            "parameters": parameters,
            "seed": parameters.get("seed"),
            "versions": _versions(process.libraries),
        }
    )


def _source_provenance(source: Source) -> dict[str, Any]:
    described = {"name": source.name, "files": len(source.files), "sha256": source.sha256}
    if source.job_id:
        described["job"] = source.job_id
    return described


@cache
def _versions(libraries: tuple[str, ...]) -> dict[str, str]:
    return {"cropline": VERSION} | {n: version(n) for n in ("numpy", "polars", *libraries)}


def _undefined_as_null(frame: pl.DataFrame) -> pl.DataFrame:
    # A sum is far quicker than a test of each value, and is finite only if they all are.
    names = [c.name for c in frame if c.dtype.is_float() and not math.isfinite(c.sum())]
    if not names:
        return frame
    floats = pl.selectors.by_name(names)
    return frame.with_columns(pl.when(floats.is_finite()).then(floats))


def _json(value: object) -> bytes:
    # The fallback takes NumPy arrays and scalars.
    return to_json(value, inf_nan_mode="null", fallback=lambda array: array.tolist())


def _plain(value: dict[str, Any]) -> dict[str, Any]:
    """With only the types that JSON has."""
    return dict(from_json(_json(value)))
