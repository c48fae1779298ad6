"""Which figures an analysis has, and what each is drawn from."""

from functools import partial

from cropline.processes.common.drawing import Drawing
from cropline.processes.trait_structure.analysis import StructureAnalysis
from cropline.processes.trait_structure.declaration import TraitStructureInputs
from cropline.processes.trait_structure.results import SIGNIFICANT
from cropline.reports.structure import factors, indicators, traits


def drawings(inputs: TraitStructureInputs, found: StructureAnalysis) -> dict[str, Drawing]:
    names, linkage = found.names, inputs.linkage
    tree, order = found.trees[linkage], found.trees[linkage].order()
    possible: dict[str, Drawing] = {
        "heatmap": partial(traits.heatmap, names, found.r, order, inputs.correlation),
        "dendrogram": partial(traits.dendrogram, names, tree, found.clusters[linkage], linkage),
        "groups": partial(traits.groups, names, found.clusters, order),
    }
    if found.factors:
        possible["scree"] = partial(factors.scree, found.factors)
        possible["loadings"] = partial(factors.loadings, found.kept, found.factors)
    if found.indicators is not None and found.control:
        ranking = found.indicators, found.control, SIGNIFICANT
        possible["indicator_plot"] = partial(indicators.indicator_plot, *ranking)
    return possible
