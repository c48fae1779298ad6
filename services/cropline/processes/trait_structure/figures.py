"""Which figures an analysis has, and what each is drawn from."""

from functools import partial

from cropline.processes.common.drawing import Drawing
from cropline.processes.trait_structure.analysis import StructureAnalysis
from cropline.processes.trait_structure.declaration import TraitStructureInputs
from cropline.processes.trait_structure.results import SIGNIFICANT
from cropline.reports.structure import factors, indicators, traits


def drawings(inputs: TraitStructureInputs, analysis: StructureAnalysis) -> dict[str, Drawing]:
    names, linkage = analysis.names, inputs.linkage
    tree, order = analysis.dendrograms[linkage], analysis.dendrograms[linkage].order()
    possible: dict[str, Drawing] = {
        "heatmap": partial(traits.heatmap, names, analysis.r, order, inputs.correlation),
        "dendrogram": partial(traits.dendrogram, names, tree, analysis.clusters[linkage], linkage),
        "groups": partial(traits.groups, names, analysis.clusters, order),
    }
    if analysis.factors:
        possible["scree"] = partial(factors.scree, analysis.factors)
        possible["loadings"] = partial(factors.loadings, analysis.kept, analysis.factors)
    if analysis.indicators is not None and analysis.control:
        possible["indicator_plot"] = partial(
            indicators.indicator_plot, analysis.indicators, analysis.control, SIGNIFICANT
        )
    return possible
