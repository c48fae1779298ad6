"""The size, shape and fractal dimensions of a plant, from its mask.

Cut the plant out with `Silhouette.cut`, and give it to `shape_traits` and `fractal_dimensions`,
which follow Ma et al. (2021). For a tray that is seen from above, first locate the pots with
`find_tray`, and share the mask out among them with `split_into_pots`.
"""

ENTRY_POINTS = (
    "silhouette.Silhouette",
    "shape.shape_traits",
    "fractals.fractal_dimensions",
    "trays.find_tray",
    "pots.split_into_pots",
)
