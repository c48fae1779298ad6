"""Traits of a trial's plots from drone mosaics, and the grids and map tiles that go with them.

Call `measure_plots` with images and plot outlines, and it returns the table of `plot-traits`. An
image is an `ArrayImage`, or a `RasterFile` from `cropline.formats.raster_files`. Where one visit to
the field has several files, put them in a `Flight`. The options are the fields of `PlotOptions`.

`measure_plots` runs these stages, and each stage has its modules:

1. **Describe the input.** `flights`, `flight_grouping`, `options`, `images` and `rasters`.
2. **Open each flight.** `planning` and `sensors` decide what will be measured, with `band_roles`,
   `units` and `sampling`. `placing`, `coordinates` and `footprints` put the outlines on its pixels.
3. **Move the outlines onto each flight.** `registration`, with `shifts`, `cross_correlation`,
   `crop_signals` and `local_coordinates`.
4. **Prepare what all plots share.** `flight_preparation` calls on `cover`, `vegetation_rules` and
   `shade` for vegetation, on `heights`, `ground` and `cells` for the ground level, and on
   `water_stress` and `thermal` for CWSI. A trained segmenter comes in by `learned_masks`.
5. **Read the pixels.** `measurement` makes a task for each of the `plot_groups`. It reads through
   `sensor_reader` and `layer_reader`, which use `validity`, `borders` and `resampling`.
6. **Summarise each plot.** `plot_summaries`, with `texture` and `statistics`. The kernels of the
   latter are `one_pass`, `moments` and `order_statistics`. Very large plots use `colour_histogram`
   or `streaming_quantiles`.
7. **Make the tables.** `trait_columns`, `sensor_results`, `flight_warnings` and `traits` are for
   one flight, and `trial`, `seasons` and `long_layout` for them all.

The modules whose names start with `grid_`, and `field_maps`, lay out plots for `plot-grid`: begin
at `grid_layouts`, or at `grid_on_image` for the fit to a mosaic. `previews`, `preview_parts`,
`viewing` and `tiles` make pictures to look at.
"""

ENTRY_POINTS = (
    "engine.measure_plots",
    "options.PlotOptions",
    "images.ArrayImage",
    "flights.Flight",
    "flights.FlightImage",
    "flights.Weather",
    "units.StatedUnits",
)
