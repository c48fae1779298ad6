"""Vegetation indices, and formulas of your own, computed on arrays of band values.

Call `compute` with the names of indices and an array for each band. `find_index` gives an index's
formula and its other names. For many calls, or for bands that are stored as scaled integers,
describe each band as a `Band`, call `compile_formulas` once, and call `run` on its result.

Inside, a formula passes through the modules in this order: `catalogue` defines it, `formulas`
parses it, `graph` merges the steps that several formulas share, `program` turns those into
instructions, and `interpreter` runs them with the vector operations of `simd`. `choosing` and
`columns` decide which indices a set of bands can give.

The colour indices include the 35 of De Swaef et al. (2021), Remote Sensing 13(1), 147.
"""

ENTRY_POINTS = ("program.compute", "choosing.find_index", "program.compile_formulas", "bands.Band")
