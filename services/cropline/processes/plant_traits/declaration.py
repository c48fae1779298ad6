from cropline.processes.common.citations import GROWTH_PAPER
from cropline.processes.common.imaging.inputs import MASK_OUTPUTS
from cropline.processes.common.plants.inputs import PlantTraitsInputs
from cropline.processes.declaration import FigureOutput, Process, TableOutput
from cropline.processes.plant_traits.terms import TERMS

PLANT_TRAITS = Process(
    id="plant-traits",
    title="Plant size and shape from photographs",
    description="How tall, wide and dense is each plant? Measures its size, compactness, "
    "texture and five fractal dimensions in each side-view photograph. Joined to weights, the "
    "table trains `growth-model`.",
    inputs=PlantTraitsInputs,
    outputs={
        "table": TableOutput("Traits by image", "One row per image, with any flag's reason."),
        "plants": TableOutput(
            "Traits by plant", "The mean of each plant's views, when the plants are named."
        ),
        "fractal_counts": TableOutput(
            "Counts behind the dimensions", "Per image, dimension and scale, with the line's R²."
        ),
        "fractal_lines": FigureOutput(
            "The lines behind the dimensions",
            "Both scales are logarithmic. A dimension is the slope of its line, and means most "
            "when the points lie straight.",
        ),
        **MASK_OUTPUTS,
    },
    steps="cropline.processes.plant_traits.steps",
    terms=TERMS,
    citation=GROWTH_PAPER,
    libraries=("opencv-python-headless", "numba"),
    example={"images": "IMAGE_SET_ID", "mm_per_pixel": 0.8},
)
