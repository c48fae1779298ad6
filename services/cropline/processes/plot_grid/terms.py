"""What the headings and codes in the tables of `plot-grid` mean."""

from cropline.reports.content import Term

TERMS = {
    "plot": Term("Plot", "The plot's id."),
    "block": Term("Block", "The number of the block that holds the plot."),
    "row": Term("Row", "The plot's row in the whole field, from 1 at the first corner."),
    "column": Term("Column", "The plot's column in the whole field, from 1 at the first corner."),
    "x": Term(
        "Centre x", "The easting or longitude of the plot's centre, or its pixel from the left."
    ),
    "y": Term(
        "Centre y", "The northing or latitude of the plot's centre, or its pixel from the top."
    ),
    "area_m2": Term("Area", "The plot's area in m²; empty where there is no coordinate system."),
    "shift_x_m": Term(
        "Moved east", "The metres by which the fit moved the plot east; below 0 is west."
    ),
    "shift_y_m": Term(
        "Moved north", "The metres by which the fit moved the plot north; below 0 is south."
    ),
    "shift_x_px": Term(
        "Moved right", "The pixels by which the fit moved the plot to the right; below 0 is left."
    ),
    "shift_y_px": Term(
        "Moved down", "The pixels by which the fit moved the plot down; below 0 is up."
    ),
    "flags": Term("Flags", "What needs a look; empty is good."),
    "no_crop_seen": Term(
        "No crop seen",
        "The plot looks nearly as bare as the soil, as an unsown or ripe one does, so it followed "
        "its neighbours.",
    ),
    "doubtful": Term(
        "Doubtful", "The plot may lie in the wrong place, so check its outline on the image."
    ),
    "no_pattern": Term(
        "No pattern", "No plots could be made out in this block, so nothing was moved."
    ),
}
