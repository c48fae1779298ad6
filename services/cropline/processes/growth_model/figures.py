"""Which figures a study has, and what each is drawn from."""

from functools import partial

import numpy as np

from cropline.methods.growth.model import GrowthModel
from cropline.processes.common.drawing import Drawing
from cropline.processes.growth_model.inputs import GrowthInputs
from cropline.processes.growth_model.study import GrowthStudy
from cropline.processes.steps import Result
from cropline.reports.growth import errors, stages


def drawings(
    inputs: GrowthInputs, study: GrowthStudy, model: GrowthModel, result: Result
) -> dict[str, Drawing]:
    outputs, dimensions = result.outputs, study.settings.dimensions
    samples = study.samples.take(np.argsort(study.samples.rows))  # in the order of the outputs
    label = inputs.target + (f" ({inputs.unit})" if inputs.unit else "")
    colours = stages.StageColours(samples.stages, samples.stage_names)
    found: dict[str, Drawing] = {
        "fit_figure": partial(errors.fit, outputs["predictions"], result.table, label, colours),
        "residual_figure": partial(errors.residuals, outputs["predictions"]),
    }
    if study.has_stages:
        found["stage_figure"] = partial(
            stages.recognition, outputs["confusion"], outputs["classifiers"]
        )
    if model.dimension is not None:
        name, values = model.columns[model.dimension], samples.values[:, model.dimension]
        found["level_figure"] = partial(stages.levels, name, values, model.levels, colours)
    if (embedded := outputs["embedding"]) is not None:
        values = samples.values[:, study.settings.positions(dimensions)]
        found["embedding_figure"] = partial(stages.embedding, dimensions, values, embedded, colours)
    return found
