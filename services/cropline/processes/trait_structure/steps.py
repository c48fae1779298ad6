from functools import partial

from cropline.processes.common.drawing import draw_figures
from cropline.processes.steps import Context, Round, Step
from cropline.processes.trait_structure.analysis import StructureAnalysis, analyse
from cropline.processes.trait_structure.declaration import TRAIT_STRUCTURE, TraitStructureInputs
from cropline.processes.trait_structure.results import result

MANY_TRAITS = 200  # the analysis then takes more than a few seconds
FIGURES = [name for name, output in TRAIT_STRUCTURE.outputs.items() if output.kind == "figure"]


def start(inputs: TraitStructureInputs, context: Context) -> Step:
    long = len(inputs.traits()) > MANY_TRAITS
    return Round([partial(_analyse, inputs)], partial(_draw_all, inputs), "Analysing", 0.5, long)


def _analyse(inputs: TraitStructureInputs, context: Context) -> StructureAnalysis:
    return analyse(inputs, context.progress)


def _draw_all(
    inputs: TraitStructureInputs, parts: list[StructureAnalysis], context: Context
) -> Step:
    (analysis,) = parts
    if not context.wants("report", *FIGURES):
        return result(inputs, analysis, {}, context)
    from cropline.processes.trait_structure.figures import drawings  # matplotlib

    return draw_figures(drawings(inputs, analysis), partial(result, inputs, analysis), context)
