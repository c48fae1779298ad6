"""The indices of the catalogue."""

from cropline.methods.indices.catalogue import COLOUR, EXTRAS, MULTISPECTRAL, SHARES
from cropline.reports.content import Term

_MEANINGS = {
    "R": "The red band's value.",
    "G": "The green band's value.",
    "B": "The blue band's value.",
    "RCC": "Red's share of red, green and blue, which rises with soil and ripening.",
    "GCC": "Green's share of red, green and blue, which is 1/3 for grey and higher for green "
    "leaves.",
    "BCC": "Blue's share of red, green and blue.",
    "ExG": "Twice green less red and blue; higher is greener.",
    "ExG2": "Excess green over the sum of red, green and blue; higher is greener.",
    "ExR": "1.4 times red less green, over the sum of red, green and blue; higher is redder.",
    "ExGR": "Normalised excess green less excess red; above 0 is usually green plant.",
    "GRVI": "Green less red over their sum, from -1 to 1; higher is greener.",
    "GBVI": "Green less blue over their sum, from -1 to 1; higher is less blue.",
    "BRVI": "Blue less red over their sum, from -1 to 1; higher is bluer.",
    "GR_ratio": "Green divided by red; higher is greener.",
    "G_minus_R": "Green less red; higher is greener.",
    "G_minus_B": "Green less blue; higher is greener or yellower.",
    "VDVI": "Excess green over twice green plus red and blue, from -1 to 1; higher is greener.",
    "VARI": "Green less red, over green plus red less blue; higher is greener, and single "
    "values can be wild.",
    "MGRVI": "Squared green less squared red over their sum, from -1 to 1; higher is greener.",
    "CIVE": "A weighted sum of red, green and blue; lower is greener.",
    "VEG": "Green over a blend of red and blue, which is 1 for grey; higher is greener.",
    "WI": "Green less blue, over red less green; single values can be wild where red and "
    "green are alike.",
    "H": "The colour's angle: 0 is red, 60 yellow and 120 green (in radians under De "
    "Swaef's formulas).",
    "S": "How vivid the colour is, from 0 for grey to 1.",
    "V": "The brightest of red, green and blue, from 0 to 255.",
    "I": "Brightness, from 0 for black to 1 for white.",
    "L_star": "Lightness as the eye sees it, from 0 for black to 100 for white.",
    "a_star": "Below 0 is green, and above 0 is red.",
    "b_star": "Below 0 is blue, and above 0 is yellow.",
    "ab": "It is far below 0 for a vivid yellow-green.",
    "NDLab": "A contrast of a* and b*; single values can be wild.",
    "u_star": "Below 0 is green, and above 0 is red.",
    "v_star": "Below 0 is blue, and above 0 is yellow.",
    "uv": "It is far below 0 for a vivid green.",
    "NDLuv": "A contrast of u* and v*; single values can be wild.",
    "RE": "The red-edge band's value.",
    "NIR": "The near-infrared band's value, which is high over a dense canopy.",
    "NDVI": "Near infrared less red over their sum, from -1 to 1; higher means more green leaf.",
    "GNDVI": "Near infrared less green over their sum, from -1 to 1; higher means more leaf "
    "and chlorophyll.",
    "NDRE": "Near infrared less red edge over their sum, from -1 to 1; higher means more "
    "chlorophyll.",
    "SAVI": "Like NDVI, but less swayed by the soil; higher means more green leaf.",
    "OSAVI": "Like SAVI, with a smaller allowance for the soil; higher means more green leaf.",
    "SR": "Near infrared divided by red; higher means more green leaf.",
    "GVI": "Near infrared divided by green; higher means more leaf and chlorophyll.",
    "EVI": "Like NDVI, but slower to level off over a dense canopy; higher means more green leaf.",
    "GA": "The share of pixels with a hue from 60 to 180 degrees, yellow-green included, "
    "from 0 to 1.",
    "GGA": "The share of pixels with a hue from 80 to 180 degrees, so without yellowish "
    "ones, from 0 to 1.",
    "H_linear": "Hue in degrees, averaged as a plain number and not as an angle.",
}


INDEX_TERMS = {
    index.name: Term(index.title, _MEANINGS[index.name])
    for index in (*COLOUR, *MULTISPECTRAL, *SHARES, *EXTRAS)
}
