"""Every index, written once. These formulas drive pixels, table columns and the reference page."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from cropline.methods.srgb import (
    CURVE_KNEE,
    CURVE_OFFSET,
    CURVE_POWER,
    CURVE_SLOPE,
    LAB_KNEE,
    LAB_SLOPE,
    TO_XYZ,
    WHITE,
)

Variant = Literal["standard", "deswaef2021"]

# The symbol that stands for each band role in formulas.
BANDS = {"blue": "B", "green": "G", "red": "R", "red_edge": "RE", "nir": "NIR"}


@dataclass(frozen=True)
class Index:
    name: str  # as it stands in column names
    formula: str
    title: str = ""
    aliases: tuple[str, ...] = ()
    note: str = ""
    srgb: bool = False  # defined on a colour camera's 0-255 values, and not on reflectance
    period: float = 0  # for an angle, a full turn in its unit
    is_share: bool = False  # 1 or 0 in each pixel, so that its mean is a share of pixels


def _linear_light(band: str) -> str:
    """The formula that undoes sRGB's gamma curve."""
    curved = f"(({band}/255 + {CURVE_OFFSET})/{1 + CURVE_OFFSET:g})^{CURVE_POWER}"
    return f"ifpos({band}/255 - {CURVE_KNEE}, {curved}, {band}/255/{CURVE_SLOPE})"


def _compressed(ratio: str) -> str:
    """The formula of CIELAB's cube-root curve, which is linear near black."""
    return f"ifpos({ratio} - {LAB_KNEE}, cbrt({ratio}), {LAB_SLOPE}*{ratio} + 16/116)"


def _hue_between(low: int, high: int) -> str:
    """The formula that is 1 where the hue lies between two angles, and 0 elsewhere."""
    return f"ifpos(chroma, ifpos(min(hue - {low}, {high} - hue), 1, 0), 0)"


# Steps that several indices share.
TERMS = (
    Index("S3", "R + G + B"),
    Index("chroma", "max(R, G, B) - min(R, G, B)"),
    Index(
        "hue",
        "ifpos(max(G, B) - R, ifpos(B - G, 60*(R - G)/chroma + 240, 60*(B - R)/chroma + 120), "
        "60*(G - B)/chroma + ifpos(B - G, 360, 0))",
    ),
    *(Index(f"lin{band}", _linear_light(band), srgb=True) for band in "RGB"),
    *(
        Index(name, f"{red:f}*linR + {green:f}*linG + {blue:f}*linB")
        for name, (red, green, blue) in zip("XYZ", TO_XYZ, strict=True)
    ),
    Index("fX", _compressed(f"X/{WHITE[0]}")),
    Index("fY", _compressed("Y")),
    Index("fZ", _compressed(f"Z/{WHITE[2]}")),
    Index("D", "X + 15*Y + 3*Z"),
    Index("Dn", f"{WHITE[0]} + 15 + 3*{WHITE[2]}"),
)

UNSTABLE = "The denominator can cross zero, so prefer the median."

COLOUR = (
    Index("R", "R", "Red", ("red",)),
    Index("G", "G", "Green", ("green",)),
    Index("B", "B", "Blue", ("blue",)),
    Index("RCC", "R/S3", "Red chromatic coordinate"),
    Index("GCC", "G/S3", "Green chromatic coordinate"),
    Index("BCC", "B/S3", "Blue chromatic coordinate"),
    Index("ExG", "2*G - R - B", "Excess green"),
    Index("ExG2", "ExG/S3", "Normalised excess green"),
    Index("ExR", "(1.4*R - G)/S3", "Excess red", note="Some software has 1.3 in place of 1.4."),
    Index("ExGR", "ExG2 - ExR", "Excess green minus excess red"),
    Index(
        "GRVI",
        "(G - R)/(G + R)",
        "Green-red vegetation index",
        ("NGRDI",),
        "Some software means NIR/G by this name; that is GVI here.",
    ),
    Index("GBVI", "(G - B)/(G + B)", "Green-blue vegetation index"),
    Index("BRVI", "(B - R)/(B + R)", "Blue-red vegetation index"),
    Index("GR_ratio", "G/R", "Green over red", ("G/R", "GR_Rat")),
    Index("G_minus_R", "G - R", "Green minus red", ("G-R", "G_R")),
    Index("G_minus_B", "G - B", "Green minus blue", ("G-B", "G_B")),
    Index("VDVI", "ExG/(2*G + R + B)", "Visible-band difference vegetation index", ("GLI",)),
    Index("VARI", "(G - R)/(G + R - B)", "Visible atmospherically resistant index", note=UNSTABLE),
    Index("MGRVI", "(G^2 - R^2)/(G^2 + R^2)", "Modified green-red vegetation index"),
    Index(
        "CIVE",
        "0.441*R - 0.811*G + 0.385*B + 18.78745",
        "Colour index of vegetation extraction",
        srgb=True,
    ),
    Index("VEG", "G/(R^0.667 * B^0.333)", "Vegetative index"),
    Index("WI", "(G - B)/(R - G)", "Woebbecke index", note=UNSTABLE),
    Index(
        "H", "hue", "HSV hue, in degrees", ("Hue_val",), "An angle. Greys have none.", period=360
    ),
    Index("S", "chroma/max(R, G, B)", "HSV saturation", ("S_val",)),
    Index("V", "max(R, G, B)", "HSV value", ("V_val",), srgb=True),
    Index("I", "S3/765", "Intensity", ("I_val",), srgb=True),
    Index("L_star", "116*fY - 16", "CIELAB lightness", ("L*", "L_val")),
    Index("a_star", "500*(fX - fY)", "CIELAB green to red", ("a*", "a_val")),
    Index("b_star", "200*(fY - fZ)", "CIELAB blue to yellow", ("b*", "b_val")),
    Index("ab", "a_star*b_star", "Product of a* and b*"),
    Index(
        "NDLab",
        "(1 - a_star - b_star)/(1 - a_star + b_star) + 1",
        "Normalised difference in CIELAB",
        note=UNSTABLE,
    ),
    Index(
        "u_star",
        f"ifpos(D, 13*L_star*(4*X/D - 4*{WHITE[0]}/Dn), 0)",
        "CIELUV green to red",
        ("u*", "u_val"),
    ),
    Index(
        "v_star", "ifpos(D, 13*L_star*(9*Y/D - 9/Dn), 0)", "CIELUV blue to yellow", ("v*", "v_val")
    ),
    Index("uv", "u_star*v_star", "Product of u* and v*"),
    Index(
        "NDLuv",
        "(1 - u_star - v_star)/(1 - u_star + v_star) + 1",
        "Normalised difference in CIELUV",
        note=UNSTABLE,
    ),
)

MULTISPECTRAL = (
    Index("RE", "RE", "Red edge", ("red_edge",)),
    Index("NIR", "NIR", "Near infrared", ("N",)),
    Index("NDVI", "(NIR - R)/(NIR + R)", "Normalised difference vegetation index"),
    Index("GNDVI", "(NIR - G)/(NIR + G)", "Green NDVI"),
    Index("NDRE", "(NIR - RE)/(NIR + RE)", "Normalised difference red edge"),
    Index("SAVI", "1.5*(NIR - R)/(NIR + R + 0.5)", "Soil-adjusted vegetation index"),
    Index(
        "OSAVI",
        "1.16*(NIR - R)/(NIR + R + 0.16)",
        "Optimised SAVI",
        note="Some software leaves out the factor 1.16.",
    ),
    Index("SR", "NIR/R", "Simple ratio"),
    Index("GVI", "NIR/G", "Green ratio vegetation index"),
    Index("EVI", "2.5*(NIR - R)/(NIR + 6*R - 7.5*B + 1)", "Enhanced vegetation index"),
)

SHARES = (
    Index("GA", _hue_between(60, 180), "Green area", srgb=True, is_share=True),
    Index("GGA", _hue_between(80, 180), "Greener area", srgb=True, is_share=True),
)

# Given only when asked for by name.
EXTRAS = (
    Index(
        "H_linear",
        "H",
        "Hue as a plain number",
        note="For comparison with other software: hues of 359 and 1 average to 180.",
    ),
)

# The forms in the forage table of De Swaef et al. (2021).
DESWAEF_2021: dict[str, dict] = {
    "CIVE": {"formula": "0.441*R - 0.881*G + 0.385*B + 18.787"},
    "H": {"formula": "hue*6.283185307179586/360", "period": 6.283185307179586},
    "I": {"formula": "(R + 2*G)/765"},
}


@cache
def catalogue(variant: Variant = "standard") -> dict[str, Index]:
    """The indices and terms, under each of their names in lower case."""
    changes = DESWAEF_2021 if variant == "deswaef2021" else {}
    return {
        name.lower(): replace(index, **changes.get(index.name, {}))
        for index in (*TERMS, *COLOUR, *MULTISPECTRAL, *SHARES, *EXTRAS)
        for name in (index.name, *index.aliases)
    }
