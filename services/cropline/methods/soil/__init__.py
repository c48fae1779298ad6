"""Tell plants from soil in a picture of a field, by learning what that picture's soil looks like.

For a colour camera, give `fit_soil` some pixels from all over the picture. If the `doubt` of its
`SoilFit` is None, call `classify` on its `SoilRule` for the class of every pixel. For a camera with
a near-infrared band, `ndvi_threshold` gives the NDVI above which a pixel is plant. The rules are
Cropline's own, and `plot-traits` uses them for green and total cover.
"""

ENTRY_POINTS = ("fitting.fit_soil", "fitting.SoilFit", "rule.SoilRule", "ndvi.ndvi_threshold")
