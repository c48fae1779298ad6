from cropline.processes.declaration import (
    FigureOutput,
    ImagesOutput,
    PlotsOutput,
    Process,
    TableOutput,
)
from cropline.processes.plot_traits.checks import CheckedInputs
from cropline.processes.plot_traits.terms import TERMS

PLOT_TRAITS = Process(
    id="plot-traits",
    title="Plot traits from drone images",
    description="One row for each plot and flight: vegetation indices, green and total cover, "
    "temperature, water stress, height and texture, from orthomosaics and plot boundaries.",
    inputs=CheckedInputs,
    outputs={
        "table": TableOutput(
            "Traits",
            "A row for each flight and plot, with columns such as `NDVI_vegetation_median`. "
            "A plot that was not seen has empty cells and a flag.",
        ),
        "alignment": FigureOutput(
            "Plots on the image", "Check that each outline sits on its plot before using the table."
        ),
        "close_ups": FigureOutput(
            "Plots close up", "Around the first, middle and last plot of a large trial."
        ),
        "vegetation": FigureOutput(
            "Vegetation mask",
            "Green vegetation keeps its colour. Senescent plants are tinted blue, and the rest "
            "magenta.",
        ),
        "index_map": FigureOutput(
            "Index map", "One scale for all dates, from the 2nd to the 98th percentile."
        ),
        "field_map": FigureOutput("Field map", "Each plot's value. Plots with none are grey."),
        "time_course": FigureOutput("Time course", "Each plot or group over the dated flights."),
        "field_trait": FigureOutput(
            "Against the field trait", "With the plots compared (n) and Pearson's r."
        ),
        "correlations": TableOutput(
            "Correlations",
            "Pearson's r of each trait with the trait measured on the ground, strongest first.",
        ),
        "changes": TableOutput(
            "Changes",
            "For each plot, the change in each trait from one dated flight to the next that "
            "measured it.",
        ),
        "season": TableOutput(
            "Season totals",
            "Each plot's area under each trait's curve, in days, with the flags of its flights; "
            "empty if a flight that measured the trait did not see the plot.",
        ),
        "flights": TableOutput(
            "Flights",
            "How each flight was read: its bands, scales and coordinate system, the vegetation "
            "rule as fitted, its shift and its vertical offset.",
        ),
        "geojson": PlotsOutput(
            "Traits on the map",
            "The table's rows with their boundaries. Past a million cells, it holds only the "
            "`_all_median` of each index.",
        ),
        "rasters": ImagesOutput("Rasters", "The GeoTIFFs named in `save_rasters`."),
        "cutouts": ImagesOutput(
            "Cut-outs", "Each plot's own pixels as a GeoTIFF, if `save_cutouts` was chosen."
        ),
    },
    steps="cropline.processes.plot_traits.steps",
    terms=TERMS,
    libraries=("numba", "pyproj", "rasterio", "shapely"),
    example={
        "images": "IMAGE_SET_ID",
        "plots": "DATASET_ID",
        "plot_id": "plot",
        "date_from_name": True,
        "buffer": 0.1,
    },
)
