"""Which figures a study has, and what each is drawn from."""

from functools import partial

import numpy as np

from cropline.methods.growth.model import GrowthModel
from cropline.processes.common.drawing import Drawing
from cropline.processes.growth_model.declaration import GrowthModelInputs
from cropline.processes.growth_model.study import GrowthStudy
from cropline.processes.steps import Result
from cropline.reports.growth import errors, stages


def drawings(
    inputs: GrowthModelInputs, study: GrowthStudy, model: GrowthModel, result: Result
) -> dict[str, Drawing]:
    made, dimensions = result.outputs, study.settings.dimensions
    samples = study.samples.take(np.argsort(study.samples.rows))  # in the order of the outputs
    label = inputs.target + (f" ({inputs.unit})" if inputs.unit else "")
    staged = stages.Staged(samples.stages, samples.stage_names)
    found: dict[str, Drawing] = {
        "fit_figure": partial(errors.fit, made["predictions"], result.table, label, staged),
        "residual_figure": partial(errors.residuals, made["predictions"]),
    }
    if study.has_stages:
        found["stage_figure"] = partial(stages.recognition, made["confusion"], made["classifiers"])
    if model.dimension is not None:
        name, values = model.columns[model.dimension], samples.values[:, model.dimension]
        found["level_figure"] = partial(stages.levels, name, values, model.levels, staged)
    if (embedded := made["embedding"]) is not None:
        values = samples.values[:, study.settings.positions(dimensions)]
        found["embedding_figure"] = partial(stages.embedding, dimensions, values, embedded, staged)
    return found
