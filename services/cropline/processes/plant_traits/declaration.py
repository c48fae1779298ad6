from cropline.processes.common.citations import GROWTH_PAPER
from cropline.processes.common.imaging.inputs import MASK_OUTPUTS
from cropline.processes.common.plants.inputs import PlantTraitsInputs
from cropline.processes.declaration import FigureOutput, Process, TableOutput

PLANT_TRAITS = Process(
    id="plant-traits",
    title="Plant shape traits and fractal dimensions",
    description="Measures the size, compactness, texture and five fractal dimensions of the plant "
    "in each side-view image. Joined to weights, the table feeds `growth-model`.",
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
    citation=GROWTH_PAPER,
    libraries=("opencv-python-headless", "numba"),
    example={"images": "IMAGE_SET_ID", "mm_per_pixel": 0.8},
)
