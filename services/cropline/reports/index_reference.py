"""The index catalogue as a page of the docs."""

from collections.abc import Sequence

from cropline.methods.indices import catalogue
from cropline.methods.indices.catalogue import BANDS, Index
from cropline.methods.indices.formulas import FUNCTIONS, MAX_LENGTH, MAX_NESTING
from cropline.methods.indices.graph import Graph
from cropline.reports.markdown import markdown_table

PAGE = """\
# Vegetation indices

<!-- Made by `make docs`; edit the declarations. -->

These are the formulas that `plot-traits` runs on pixels and `table-indices` on columns. Names are
matched in any case. `R`, `G` and `B` are 0 to 255 from a colour camera; beside `RE` (red edge) or
`NIR`, all bands are reflectance from 0 to 1. A zero denominator gives a missing value.

| Works on | Meaning |
|---|---|
| any scale | A scale common to all bands cancels, so it need not be known |
| known scale | Colours, or reflectance whose scale is known |
| colours | sRGB from a colour camera only. CIELAB and CIELUV use D65 and the 2° observer |

## Colour indices

{colour}

## Multispectral indices

{multispectral}

## Shares of pixels

Each is one column of `plot-traits`: the share of a plot's valid pixels in a range of hues.

{shares}

## By name only

{extras}

## Terms

{terms}

## The variant `deswaef2021`

The forms in the forage table of De Swaef et al. (2021), Remote Sensing 13(1), 147. Hue is then in
radians.

{variant}

## Formulas of your own

`"formulas": {{"CIre": "NIR/RE - 1"}}` adds an index. A formula is parsed, never run as code. It may
have up to {length:,} characters and {nesting} levels of nesting, and may use:

- the bands {bands}, and on images `T` (°C) and `value`;
- any index or term on this page, by its name in the first column;
- numbers, brackets and `+ - * / ^`, with `-x^2` read as `-(x^2)`;
- these functions:

{functions}
"""


def reference_page() -> str:
    changed = ((name, f"`{change['formula']}`") for name, change in catalogue.DESWAEF_2021.items())
    functions = ((f"`{name}({x})`", meaning) for name, (x, meaning) in FUNCTIONS.items())
    return PAGE.format(
        colour=_indices(catalogue.COLOUR),
        multispectral=_indices(catalogue.MULTISPECTRAL),
        shares=_indices(catalogue.SHARES),
        extras=_indices(catalogue.EXTRAS),
        terms=markdown_table(
            ("Term", "Formula"), ((t.name, f"`{t.formula}`") for t in catalogue.TERMS)
        ),
        variant=markdown_table(("Name", "Formula"), changed),
        functions=markdown_table(("Function", "Gives"), functions),
        bands=", ".join(f"`{symbol}`" for symbol in BANDS.values()),
        length=MAX_LENGTH,
        nesting=MAX_NESTING,
    )


def _indices(indices: Sequence[Index]) -> str:
    rows = []
    for index in indices:
        needs = Graph().needs_of(index.name)
        if needs.srgb:
            works_on = "colours"
        elif needs.scale_free:
            works_on = "any scale"
        else:
            works_on = "known scale"
        about = " ".join(filter(None, [index.title.replace("*", r"\*") + ".", index.note]))
        aliases = ", ".join(f"`{alias}`" for alias in index.aliases)
        rows.append((index.name, f"`{index.formula}`", works_on, aliases, about))
    return markdown_table(("Name", "Formula", "Works on", "Also known as", "What it is"), rows)
