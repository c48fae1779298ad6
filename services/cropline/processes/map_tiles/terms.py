"""What the headings and codes in the tables of `map-tiles` mean."""

from cropline.reports.content import Term

TERMS = {
    "zoom": Term(
        "Zoom",
        "The level of detail; 0 shows the whole mosaic in one tile, and each level doubles it.",
    ),
    "tiles_across": Term("Tiles across", "The number of tiles from left to right."),
    "tiles_down": Term("Tiles down", "The number of tiles from top to bottom."),
    "pixel_size_m": Term(
        "Pixel size",
        "The metres of ground across one pixel; empty if the mosaic has no coordinate system.",
    ),
}
