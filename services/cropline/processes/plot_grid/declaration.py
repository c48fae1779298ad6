from cropline.processes.declaration import FigureOutput, PlotsOutput, Process, TableOutput
from cropline.processes.plot_grid.inputs import PlotGridInputs
from cropline.processes.plot_grid.terms import TERMS

PLOT_GRID = Process(
    id="plot-grid",
    title="Plot boundaries from four corners",
    description="Lays out and numbers a trial's plots, ready for `plot-traits`. Given a mosaic, it "
    "fits them to the crop. In the console, open the mosaic under Data to draw them on its map.",
    inputs=PlotGridInputs,
    outputs={
        "table": TableOutput(
            "Plots",
            "Each plot's row and column in the whole field, its centre and its area; after a fit, "
            "also how far it moved, and a flag if it shows no crop or is doubtful.",
        ),
        "plots": PlotsOutput(
            "Plot boundaries",
            "GeoJSON in the coordinate system of the image, or else of the corners. Each id is "
            'in the field "plot".',
        ),
        "layout": FigureOutput(
            "Layout",
            "Check the first plot and the numbering against the field book. On an image, flagged "
            "plots are orange.",
        ),
    },
    steps="cropline.processes.plot_grid.steps",
    terms=TERMS,
    libraries=("shapely", "pyproj"),
    example={
        "corners": [[315763, 4900913], [315803, 4900913], [315803, 4900903], [315763, 4900903]],
        "crs": "EPSG:32615",
        "rows": 5,
        "columns": 8,
    },
)
