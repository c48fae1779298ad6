"""Which analyses a file is good for, and with what else their forms can be filled in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from cropline.processes.declaration import Process
from cropline.processes.display_names import input_label
from cropline.processes.registry import BUILT_IN, processes
from cropline_api.console.controls import entries_for, process_controls

# A use is a process, and its input that takes the file.
Use = tuple[str, str]

RANK, JOIN = ("trial-analysis", "dataset"), ("join-tables", "left")
EXPLORE = [("local-biplot", "dataset"), ("trait-structure", "dataset")]
BIOMASS, FEATURES = ("growth-model", "dataset"), ("feature-groups", "dataset")
RESHAPE = ("reshape-table", "dataset")
ANY_TABLE = [RANK, *EXPLORE, BIOMASS, FEATURES, JOIN, RESHAPE, ("table-indices", "dataset")]
FLIGHTS = ("plot-traits", "images")
PHOTOGRAPHS = [("segment", "images"), ("canopy-texture", "images"), ("plant-traits", "images")]
MASKS = [("canopy-texture", "masks"), ("plant-traits", "masks")]
FINDING_PLANTS = [("segment", "model"), ("canopy-texture", "model"), ("plant-traits", "model")]
NUMBER_TYPES = ("number", "integer")

OF_UPLOADS: dict[str, list[Use]] = {
    "table": [
        *ANY_TABLE,
        ("phenology-features", "observations"),
        ("phenology-features", "weather"),
        ("predict", "dataset"),
    ],
    "images": [*PHOTOGRAPHS, FLIGHTS],
    "plots": [("plot-traits", "plots")],
}
OF_MODELS: dict[str, list[Use]] = {
    **{kind: [("predict", "model")] for kind in ("regression", "growth", "phenology")},
    "segmenter": [*FINDING_PLANTS, ("plot-traits", "segmenter")],
    "threshold-curve": FINDING_PLANTS,
    "phenology-recipe": [("phenology-model", "recipe")],
}
OF_OUTPUTS: dict[tuple[str, str], list[Use]] = {
    ("plot-grid", "plots"): OF_UPLOADS["plots"],
    ("plot-traits", "table"): [RANK, JOIN, *EXPLORE, RESHAPE],
    ("plot-traits", "season"): [RANK, JOIN, *EXPLORE],
    ("plot-traits", "changes"): [RANK, JOIN],
    ("plot-traits", "cutouts"): PHOTOGRAPHS[:2],
    ("trial-analysis", "corrected"): [*EXPLORE, FEATURES, JOIN],
    ("trial-analysis", "blues"): [*EXPLORE, JOIN],
    ("local-biplot", "table"): [JOIN],
    ("join-tables", "table"): ANY_TABLE,
    ("reshape-table", "table"): ANY_TABLE,
    ("table-indices", "table"): ANY_TABLE,
    ("segment", "table"): [RANK, JOIN],
    ("segment", "masks"): MASKS,
    ("canopy-texture", "table"): [EXPLORE[1], RANK, JOIN],
    ("canopy-texture", "masks"): MASKS[1:],
    ("plant-traits", "table"): [JOIN, BIOMASS, RANK],
    ("plant-traits", "plants"): [JOIN, BIOMASS, RANK],
    ("plant-traits", "masks"): MASKS[:1],
    ("phenology-features", "table"): [("phenology-model", "dataset"), FEATURES],
    ("feature-groups", "subsets"): [("feature-groups", "scored_subsets")],
    ("predict", "table"): [JOIN, RANK],
    ("import-files", "images"): OF_UPLOADS["images"],
    ("import-files", "plots"): OF_UPLOADS["plots"],
    ("import-files", "dataset"): OF_UPLOADS["table"],
}
# What the next job takes over from the inputs of the one that made the file.
CARRIED_OVER = {
    "masks": [
        *("images", "image_table", "roi", "roi_polygon", "pots", "full_scale"),
        *("card_spacing_mm", "correct_colours", "mm_per_pixel"),
    ],
    "plots": ["images"],
}
# From one process to the next: the inputs that other outputs of the same job fill.
SIBLINGS = {
    ("phenology-features", "phenology-model"): {"dataset": "table", "recipe": "recipe"},
    ("import-files", "plot-traits"): {"images": "images", "plots": "plots"},
}


@dataclass(frozen=True)
class NextStep:
    process: Process
    role: str  # the label of the input that takes the file
    path: str  # of the filled form


def uses_of_upload(kind: str, info: Mapping[str, Any]) -> list[Use]:
    if kind == "model":
        built_in = OF_MODELS.get(info["model"]["kind"], [])
    elif info.get("mosaic"):
        built_in = [FLIGHTS, *PHOTOGRAPHS]
    else:
        built_in = OF_UPLOADS[kind]
    return [*built_in, *_operators_uses(kind)]


def uses_of_output(process_id: str, output: str, info: Mapping[str, Any]) -> list[Use]:
    kind = info["kind"]
    if kind == "model" or (kind in OF_UPLOADS and not is_built_in(process_id)):
        return uses_of_upload(kind, info)
    uses = OF_OUTPUTS.get((process_id, output), [])
    if sum(column["type"] in NUMBER_TYPES for column in info.get("columns", ())) < 2:
        uses = [use for use in uses if use not in EXPLORE]  # they compare traits with each other
    return [*uses, *_operators_uses(kind)] if uses else []


def fits(uses: list[Use], kind: str, process: Process, name: str) -> bool:
    """Whether to offer an output with these uses for this input of a form."""
    if kind == "table" or not is_built_in(process.id):
        return bool(uses)
    # Every process takes photographs, masks and segmenters in the same way as its kin do.
    roles = {
        "masks" if role.endswith("masks") else role for taker, role in uses if is_built_in(taker)
    }
    if kind == "images":
        return ("masks" if name.endswith("masks") else name) in roles
    return (process.id, name) in uses or (name == "segmenter" and FINDING_PLANTS[0] in uses)


def steps_from_upload(upload_id: str, kind: str, info: Mapping[str, Any]) -> list[NextStep]:
    return [_step(use, {use[1]: [upload_id]}) for use in uses_of_upload(kind, info)]


def steps_from_output(
    job_id: str, process_id: str, output: str, infos: Mapping[str, Any], inputs: Mapping[str, Any]
) -> list[NextStep]:
    """`infos` are those of all the job's outputs, and `inputs` are the job's."""
    steps = []
    for use in uses_of_output(process_id, output, infos[output]):
        process = processes()[use[0]]
        carried = {name: inputs[name] for name in CARRIED_OVER.get(output, ()) if inputs.get(name)}
        made = SIBLINGS.get((process_id, process.id), {}) | {use[1]: output}
        carried |= {name: f"/jobs/{job_id}/results/{o}" for name, o in made.items() if o in infos}
        steps.append(_step(use, entries_for(process_controls(process), carried)))
    return steps


def is_built_in(process_id: str) -> bool:
    return process_id in list(processes())[: len(BUILT_IN)]


def _step(use: Use, entries: Mapping[str, list[str]]) -> NextStep:
    process = processes()[use[0]]
    path = f"/run/{process.id}?{urlencode(entries, doseq=True)}"
    return NextStep(process, input_label(process, use[1]), path)


def _operators_uses(kind: str) -> list[Use]:
    """Nothing is known of an operator's own processes but the kinds of file that they take."""
    return [
        (process.id, name)
        for process in processes().values()
        if not is_built_in(process.id)
        for name, given in process.file_inputs.items()
        if given.kind == kind
    ]
