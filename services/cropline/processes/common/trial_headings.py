"""The usual headings of a trial's ids, those of Field Book and BreedBase included."""

import re
from collections.abc import Collection

from cropline.formats.tables.usual_headings import SITES
from cropline.processes.common.headings import (
    NUMBERED,
    PLANTS,
    PLOTS,
    VARIETIES,
    heading_key,
    is_row_number_heading,
)

PLOT_IDS = (*PLOTS, "plotname", "observationunit(name|dbid)", "uniqueid|parzelle")
PLANT_IDS = (f"pot{NUMBERED}?", *PLANTS)
ENTRIES = (f"entry{NUMBERED}?",)
GENOTYPES = (
    *VARIETIES,
    "(genotype|variety|cultivar)(name|id)",
    "(germplasm|accession|line|hybrid|clone)(name)?|seedname|geno?",
    "entryname|designation|sorte|variedade?|vari[eé]t[eé]|gen[oó]tipo|génotype",
    *ENTRIES,
)
REPS = (f"rep(licate|lication)?{NUMBERED}?", "wdh|wiederholung|repetici[oó]n|r[eé]p[eé]tition")
BLOCKS = ("(i|inc|incomplete|sub)(block|blk)", f"(block?|blk){NUMBERED}?", "blo(co|que|k)")
ROWS = (f"row{NUMBERED}?|reihe|zeile|fila|ligne|rij",)
COLUMNS = (f"col(umn)?{NUMBERED}?|pass|spalte|columna|colonne|kolom",)
RANGES = (f"range{NUMBERED}?",)
# Each kind may have one heading in a table, and another in its field book.
ENVIRONMENT_KINDS = (
    (*SITES, "loc|(location|site)name"),
    ("(study|trial|experiment|test)(name)?",),
    ("(study|harvest|crop)?year|yr|season",),
)
ENVIRONMENTS = tuple(pattern for kind in ENVIRONMENT_KINDS for pattern in kind)
TREATMENT_NAMES = ("treatment|trt",)
TRAIT_NAMES = ("trait(name)?", "(observation)?variable(name)?")  # with a row for each observation
DAYS = ("days?|dap|das|dae|doy|daysafter(sowing|planting|emergence)",)
FLIGHTS = ("flight",)

EVERY_ID = (
    *(*PLOT_IDS, *PLANT_IDS, *GENOTYPES, *REPS, *BLOCKS, *ROWS, *COLUMNS, *RANGES),
    *(*ENVIRONMENTS, *TREATMENT_NAMES),
)
SOWING_DATES = ("(sowing|planting|seeding)date|sown|planted",)
# These describe a plot, or how it was measured, and are no trait.
_NO_TRAITS = re.compile(
    "|".join([*EVERY_ID, *FLIGHTS, *SOWING_DATES])
    + r"|id|fid|.*dbid|lat(itude)?|lon(g|gitude)?|(is)?a?(check|control)|daysapart|date"
    + r"|plot(width|length)|fieldsize|plantedseedlot.*|shift[xy](m|px)|image|views?"
    + r"|flags|rule|reason|extractor|notes?|comments?|remarks?"
)
_PIXEL_COUNTS = re.compile(
    r"(.+_)?(n_(footprint|valid|vegetation|negative)|valid_fraction|(all|vegetation)_n)|area_m2"
)


def is_trait_heading(name: str, beside: Collection[str] = ()) -> bool:
    """Whether a column of this name is a trait, and not an id, a position or a pixel count.

    `beside` are the table's other headings. An area beside a pixel count is the area that was
    measured, and `x` beside `y` is a position.
    """
    if name.endswith("_area_m2") and name.replace("area_m2", "n_valid") in beside:
        return False
    if is_row_number_heading(name, beside):
        return False
    if name.lower() in ("x", "y"):  # alone, it is a variable as in a formula
        return not {"x", "y"} <= set(map(str.lower, beside))
    return not (_NO_TRAITS.fullmatch(heading_key(name)) or _PIXEL_COUNTS.fullmatch(name))
