"""The service's terms in plain words."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from cropline.phrases import counted
from cropline.processes.display_names import label
from cropline.processes.registry import processes
from cropline.store.database import Record

STATUSES = {
    "accepted": "Waiting",
    "running": "Running",
    "successful": "Done",
    "failed": "Failed",
    "dismissed": "Cancelled",
}
ID = "[0-9a-f]{26}"
TRAIT_TABLES = ("plot-traits", "plant-traits", "canopy-texture")  # the processes that make one
KINDS = {"table": "Table", "plots": "Plot boundaries", "model": "Model", "images": "Images"}
MODELS = {
    "regression": "A model that predicts one column of a table from the others.",
    "growth": "A model that estimates a plant's weight or size from its traits.",
    "phenology": "A model that dates a crop's stages.",
    "phenology-recipe": "A record of how weather was turned into features.",
    "segmenter": "A model that finds the plants in a photograph.",
    "threshold-curve": "A curve of thresholds for finding the plants in a series of images.",
}
COLUMN_TYPES = {
    "integer": "whole numbers",
    "number": "numbers",
    "text": "text",
    "boolean": "yes or no",
    "date": "dates",
    "datetime": "dates and times",
}
FORMATS = {"xlsx": "Excel"} | {n.lower(): n for n in ("BrAPI", "GeoJSON", "GraphML", "Parquet")}
# Values that would be invisible or cryptic as they are.
VALUES = {",": "comma", ".": "point", ";": "semicolon", "\t": "tab", " ": "space"}
VALUES |= {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252", "csv": "CSV"} | FORMATS
VALUES |= {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}


def value(given: object) -> str:
    if isinstance(given, bool):
        return "yes" if given else "no"
    if isinstance(given, list | tuple):
        return ", ".join(map(value, given))
    return VALUES.get(str(given), str(given))


def process_title(process_id: str) -> str:
    # An operator's own process may have been withdrawn since.
    return processes()[process_id].title if process_id in processes() else process_id


def output_title(process_id: str, output: str) -> str:
    declared = processes()[process_id].all_outputs if process_id in processes() else {}
    return declared[output].title if output in declared else output


def result_name(process_id: str, output: str, job_name: str) -> str:
    process = processes().get(process_id)
    return process.result_title(output, job_name) if process else f"{output}, from {process_id}"


def status(job: Record) -> str:
    return "Deleted" if job.status == "dismissed" and not job.cancelled else STATUSES[job.status]


def labels(job: Record) -> str:
    if job.process_id == "map-tiles":  # the console's own label, with a checksum in it
        return ""
    if isinstance(job.labels, dict):
        return ", ".join(f"{name}={text}" for name, text in job.labels.items())
    return ", ".join(job.labels)


def download_name(job: Record, data: str, output: str) -> str:
    """Such as "west - Join two tables - Joined rows". `data` names the job's uploads."""
    name = job.title or re.sub(r"\.\w{2,7}\b", "", data)
    parts = [name[:80], process_title(job.process_id), output_title(job.process_id, output)]
    return " - ".join(filter(None, parts))


def without_ids(message: str) -> str:
    message = re.sub(
        rf"'{ID}' is an input of unfinished jobs: [^.]*", "Unfinished jobs need it", message
    )
    message = re.sub(rf"Job '{ID}'", "An earlier job", message)
    return re.sub(rf"job '?{ID}'?(, {ID})*", "an earlier job", message)


def contents(info: Mapping[str, Any]) -> str:
    """What a table, a boundary file or a model holds, in a few words."""
    if "columns" in info:
        return f"{counted(info['rows'], 'row')} and {counted(len(info['columns']), 'column')}."
    if plots := info.get("plots"):
        fields = ", ".join(field["name"] for field in plots["fields"][:30]) or "none"
        place = f" in {plots['crs']}" if plots["crs"] else ""
        return f"{counted(plots['count'], 'plot')}{place}. Fields: {fields}."
    return MODELS.get(info["model"]["kind"], "A model.") if "model" in info else ""


def first_trait(columns: Sequence[Mapping[str, Any]]) -> str | None:
    """What the map of a trait table is coloured by at first."""
    names = [column["name"] for column in columns]
    traits = (name for end in ("cover", "_p95", "_median") for name in names if name.endswith(end))
    return next(traits, None)


def cautions(info: Mapping[str, Any]) -> list[str]:
    """Without the one about other sheets, which have their buttons."""
    doubtful = [column for column in info.get("columns", ()) if column["problem"]]
    every = [
        *(text for text in info.get("warnings", ()) if "The option 'sheet' chooses" not in text),
        *(
            f"Column '{column['name']}' was kept as text. {column['problem']}"
            for column in doubtful
        ),
        *filter(None, [info.get("plots", {}).get("crs_problem")]),
    ]
    return list(dict.fromkeys(every))


def reading(info: Mapping[str, Any]) -> str:
    """How a table's file was understood."""
    facts = {name: given for name, given in info.get("read_as", {}).items() if name != "sheets"}
    return " · ".join(f"{label(name)}: {value(given)}" for name, given in facts.items())
