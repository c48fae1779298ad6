"""The texture and plant traits, for the processes that measure them and those that read them."""

from cropline.methods.plants.names import COMPACTNESS, FREQUENCIES
from cropline.methods.texture.names import TRAIT_TITLES
from cropline.reports.content import Term

_TEXTURE_MEANINGS = {
    "autoc": "The mean product of two neighbouring pixels' grey levels; it is high on a bright "
    "plant.",
    "contr": "The mean squared difference between neighbouring pixels' grey levels; 0 is even, and "
    "higher is rougher.",
    "corrm": "How closely a pixel's grey level follows its neighbour's, from -1 to 1; high means "
    "smooth changes.",
    "corrp": "The same number as the correlation, kept under both of its published names.",
    "cprom": "The fourth central moment of neighbours' summed grey levels; it is high when some "
    "patches are far brighter or darker than the rest.",
    "cshad": "The third central moment of neighbours' summed grey levels; it is above 0 when "
    "bright patches stand out, and below 0 when dark ones do.",
    "dissi": "The mean difference between neighbouring pixels, in grey levels; 0 is even, and "
    "higher is rougher.",
    "energ": "How far a few pairs of grey levels dominate, from 0 to 1; 1 is a wholly uniform "
    "surface.",
    "entro": "How varied the pairs of neighbouring grey levels are, in bits (nats in the legacy "
    "formulas); higher is more disordered.",
    "homom": "How alike neighbouring pixels are, from 0 to 1; 1 means that they are all equal.",
    "homop": "How alike neighbouring pixels are, from 0 to 1, with large differences counting "
    "more; 1 means that they are all equal.",
    "maxpr": "The share of the commonest pair of grey levels, from 0 to 1; high means uniform.",
    "sosvh": "The variance of the grey levels, so higher is more varied; in the legacy formulas it "
    "mostly follows brightness.",
    "savgh": "The mean sum of two neighbouring pixels' grey levels; higher is brighter.",
    "svarh": "The variance of neighbours' summed grey levels, which is high with bright and dark "
    "patches; in the legacy formulas it also follows brightness.",
    "senth": "How varied the sums of neighbouring grey levels are, in bits (nats in the legacy "
    "formulas); higher is more varied.",
    "dvarh": "The variance of the differences between neighbours, which is high when smooth parts "
    "and sharp edges mix; in the legacy formulas it equals contrast.",
    "denth": "How varied the differences between neighbours are, in bits (nats in the legacy "
    "formulas); higher is more irregular.",
    "inf1h": "How much a pixel says about its neighbour, from 0 (nothing) to -1 (everything).",
    "inf2h": "How much a pixel says about its neighbour, from 0 (nothing) towards 1 (much).",
    "homom1": "The same number as homogeneity (inverse difference), kept under both of its "
    "published names.",
    "indnc": "How alike neighbouring pixels are, with differences taken as a share of all grey "
    "levels; 1 means that they are all equal.",
    "idmnc": "How alike neighbouring pixels are, with squared differences taken as a share of all "
    "grey levels; 1 means that they are all equal.",
}

TEXTURE_TERMS = {code: Term(name, _TEXTURE_MEANINGS[code]) for code, name in TRAIT_TITLES.items()}

_FILLED_PIXELS = ("1 or 2", "3 to 7", "8 to 12", "13 to 17", "18 to 22", "23 to 25")
_COMPACTNESS_TERMS = {
    code: Term(
        f"Compactness class {number}",
        f"Of the tiles of 5 by 5 pixels that hold any plant, the share with {pixels} plant pixels; "
        "a dense plant has more in the high classes.",
    )
    for number, (code, pixels) in enumerate(zip(COMPACTNESS, _FILLED_PIXELS, strict=True), 1)
}
_FULLNESS_TERMS = {
    code: Term(
        f"Fullness class {number}",
        "Of the tiles of 20 by 20 pixels that hold any plant, the share in class "
        f"{number} of {len(FREQUENCIES)}, from nearly empty to full.",
    )
    for number, code in enumerate(FREQUENCIES, 1)
}

PLANT_TERMS = {
    "PW": Term(
        "Plant width",
        "The width of the box around the plant, in mm if a scale was given and otherwise in "
        "pixels.",
    ),
    "PH_V": Term(
        "Plant height",
        "The height of the box around the plant as it stands, in mm if a scale was given and "
        "otherwise in pixels.",
    ),
    "PH": Term(
        "Straightened height",
        "The longest way through the plant from its base, as if the leaves were held up, in mm or "
        "pixels.",
    ),
    "SA": Term(
        "Plant area",
        "The area that the plant covers in the photograph, in mm² if a scale was given and "
        "otherwise in pixels.",
    ),
    "PH_V/PW": Term("Height over width", "Above 1, the plant is taller than it is wide."),
    "PH/PW": Term("Straightened height over width", "It is high for a long, narrow plant."),
    "SA/(PH_V*PW)": Term(
        "Share of the box filled",
        "The plant's area over that of the box around it, from 0 to 1; higher is denser.",
    ),
    **_COMPACTNESS_TERMS,
    **_FULLNESS_TERMS,
    "G_g": Term(
        "Grey-level texture",
        "The logarithm of all changes in brightness summed over the plant; it rises with size and "
        "with detail.",
    ),
    "DBCB": Term(
        "Box dimension of the shape",
        "A fractal dimension of the plant's silhouette, from about 1 for a thin line to 2 for a "
        "filled area.",
    ),
    "DBCG": Term(
        "Box dimension of the grey levels",
        "A fractal dimension of the plant's brightness; higher is rougher.",
    ),
    "SFD": Term(
        "Box dimension in the frame",
        "A fractal dimension of the silhouette, counted over the whole photograph; higher means "
        "that it fills more of it.",
    ),
    "Sandbox": Term(
        "Sandbox dimension",
        "A fractal dimension of how much plant lies around each point of it, from about 1 for thin "
        "leaves to 2 for a dense mass.",
    ),
    "RFD": Term(
        "Roughness dimension",
        "A fractal dimension of how brightness differs with distance, from about 2 for smooth to 3 "
        "for rough.",
    ),
}

MEASURING_TERMS = {
    "n_views": Term(
        "Views", "The number of photographs of this plant that were measured and averaged."
    ),
    "plant": Term("Plant", "The plant's name."),
    "extractor": Term(
        "How it was measured",
        "A record of the scale and settings; keep it, so that a model measures new photographs in "
        "the same way.",
    ),
}

TRAIT_TERMS = TEXTURE_TERMS | PLANT_TERMS


def trait_in_words(column: str, quote: str = "") -> str:
    """For a sentence: "plant height (PH_V)", or the column's name alone if it is not ours."""
    code = f"{quote}{column}{quote}"
    if column not in TRAIT_TERMS:
        return code
    name = TRAIT_TERMS[column].name.partition(" (")[0]
    return f"{name.lower()} ({code})"
