from functools import partial

from cropline.processes.steps import Context, Result, Round, Step
from cropline.processes.trait_structure.analysis import Analysis, analyse
from cropline.processes.trait_structure.declaration import TraitStructureInputs
from cropline.processes.trait_structure.results import SIGNIFICANT, result
from cropline.reports.content import Picture

MANY_TRAITS = 200  # the analysis then takes more than a few seconds


def start(inputs: TraitStructureInputs, context: Context) -> Step:
    long = len(inputs.traits()) > MANY_TRAITS
    return Round([partial(_analyse, inputs)], partial(_draw_all, inputs), "Analysing", 0.5, long)


def _analyse(inputs: TraitStructureInputs, context: Context) -> Analysis:
    return analyse(inputs, context.progress)


def _draw_all(inputs: TraitStructureInputs, parts: list[Analysis], context: Context) -> Step:
    (found,) = parts
    possible = ["heatmap", "dendrogram", "groups"]
    possible += ["scree", "loadings"] if found.factors else []
    possible += ["indicator_plot"] if found.indicators is not None else []
    names = [name for name in possible if context.wants(name, "report")]
    if not names:
        return result(inputs, found, {}, context)
    tasks = [partial(_draw, inputs, found, name) for name in names]
    return Round(tasks, partial(_finish, inputs, found, names), "Drawing", until=0.95)


def _draw(inputs: TraitStructureInputs, found: Analysis, name: str, context: Context) -> Picture:
    from cropline.reports.structure import factors, indicators, traits

    tree, clusters = found.trees[inputs.linkage], found.clusters[inputs.linkage]
    match name:
        case "heatmap":
            return traits.heatmap(found.names, found.r, tree.order(), inputs.correlation)
        case "dendrogram":
            return traits.dendrogram(found.names, tree, clusters, inputs.linkage)
        case "groups":
            return traits.groups(found.names, found.clusters, tree.order())
        case "indicator_plot":
            assert found.indicators is not None and found.control
            return indicators.indicator_plot(found.indicators, found.control, SIGNIFICANT)
    assert found.factors
    return (
        factors.scree(found.factors)
        if name == "scree"
        else factors.loadings(found.kept, found.factors)
    )


def _finish(
    inputs: TraitStructureInputs,
    found: Analysis,
    names: list[str],
    pictures: list[Picture],
    context: Context,
) -> Result:
    return result(inputs, found, dict(zip(names, pictures, strict=True)), context)
