"""What each band of a file holds: from the caller, else from the file, and never by a guess."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.methods.plots.borders import fill_values
from cropline.methods.plots.rasters import RasterHeader

BandMap = str | Sequence[str] | Mapping[str, int]

MEASURED = ("blue", "green", "red", "red_edge", "nir", "thermal", "value")
SPELLINGS = {role.replace("_", ""): role for role in (*MEASURED, "alpha", "ignore")} | {
    "b": "blue",
    "g": "green",
    "r": "red",
    "re": "red_edge",
    "n": "nir",
    "nearinfrared": "nir",
    "t": "thermal",
    "lwir": "thermal",
    "thermalir": "thermal",
    "temperature": "thermal",
    "a": "alpha",
    "pan": "ignore",
    "panchro": "ignore",
}
PRESETS = {
    "rgb": "R-G-B",
    "rgba": "R-G-B-A",
    "micasense": "B-G-R-RE-NIR",
    "sequoia": "G-R-RE-NIR",
    "mavic3m": "G-R-RE-NIR",
    "opendronemap": "R-G-B-NIR-RE",
    "odm": "R-G-B-NIR-RE",
}
BANDS_HINT = (
    "Give 'bands' as roles in order (blue, green, red, red_edge, nir, thermal, value, alpha, "
    "ignore), or as a preset: rgb, rgba, micasense, micasense-thermal, sequoia, mavic3m, "
    "opendronemap."
)


def parse_roles(bands: BandMap) -> dict[int, str]:
    """Roles by band from 0, out of a preset, a list, or band numbers (from 1) by role."""
    if isinstance(bands, Mapping):
        roles = {number - 1: _role(name) for name, number in bands.items()}
        if len(roles) < len(bands):
            raise BadInput("'bands' gives one band two roles.")
    else:
        words = (PRESETS.get(word, word) for word in _words(bands))
        roles = dict(enumerate(_role(name) for word in words for name in word.split("-")))
    measured = [role for role in roles.values() if role in MEASURED]
    if not measured or len(set(measured)) < len(measured):
        raise BadInput(f"'bands' must name some measured band, and none twice. {BANDS_HINT}")
    return roles


def assign_roles(
    header: RasterHeader, given: BandMap | None, last_band: np.ndarray
) -> tuple[tuple[str, ...], list[str]]:
    """Every band's role, and warnings. `last_band` is a sample of that band's stored numbers."""
    name, count = header.name, len(header.bands)
    stated = parse_roles(given) if given else {}
    tagged = [
        n
        for n, band in enumerate(header.bands)
        if "alpha" in (band.colour, known_role(band.description))
    ]
    last = header.bands[-1]
    two_valued = (
        count > 1
        and last.colour not in ("red", "green", "blue")
        and _only_clear_or_opaque(last_band)
    )
    # A band that is tagged as alpha stays so, unless the caller gives it a use.
    roles = dict.fromkeys(tagged, "alpha")
    roles |= {n: role for n, role in stated.items() if n not in tagged or role != "ignore"}
    warnings = []
    if count - 1 not in roles and two_valued and not known_role(last.description):
        roles[count - 1] = "alpha"
        warnings.append(
            f"The last band of '{name}' is not tagged, but holds only 0 and full brightness, so "
            "it was taken as transparency."
        )
    if not stated:
        roles |= _from_the_file(header, [n for n in range(count) if n not in roles])
    elif max(stated) >= count or (len(roles) < count and not isinstance(given, Mapping)):
        raise BadInput(
            f"'bands' names {max(stated) + 1} bands, but {_listing(header)}. {BANDS_HINT}"
        )
    elif roles.get(count - 1) in MEASURED and count > 3 and two_valued and last_band.any():
        raise BadInput(
            f"Band {count} of '{name}' holds only 0 and full brightness, so it is transparency "
            f"and not {roles[count - 1]}. Call it 'alpha' in 'bands'."
        )
    warnings += _check_against_names(header, given, stated)
    colours = [band.colour for band in header.bands[:3]] == ["red", "green", "blue"]
    if "thermal" in roles.values() and (header.lossy or (colours and header.dtype == np.uint8)):
        raise thermal_picture_error(name)
    return tuple(roles.get(n, "ignore") for n in range(count)), warnings


def _check_against_names(
    header: RasterHeader, given: BandMap | None, stated: dict[int, str]
) -> list[str]:
    """Warnings if the caller's roles contradict the bands' names in the file.

    Roles that are listed one by one are followed. A preset may be a guess, so the user is asked.
    """
    named = {n: known_role(header.bands[n].description) for n in stated}
    if all(named[n] == role or {named[n], role} - set(MEASURED) for n, role in stated.items()):
        return []
    ours = ",".join(stated[n] for n in sorted(stated))
    theirs = ",".join(named[n] or "ignore" for n in sorted(stated))
    clash = f"'{header.name}' names its bands {theirs}, but 'bands' makes them {ours}."
    if isinstance(given, Mapping) or PRESETS.keys().isdisjoint(_words(given or "")):
        return [f"{clash} 'bands' was followed."]
    choices = [
        Choice("Follow the file's names", {"bands": theirs}),
        Choice("Follow the preset", {"bands": ours}),
    ]
    raise AmbiguousInput(
        f"{clash} Say which is right by listing the roles in 'bands', in the file's order.",
        Question("bands", choices),
    )


def _words(bands: str | Sequence[str]) -> list[str]:
    text = (bands if isinstance(bands, str) else ",".join(bands)).lower()
    text = re.sub(r"red[ _-]edge|mavic[ _-]3m", lambda m: re.sub("[ _-]", "", m[0]), text)
    return re.findall(r"[^\W_]+", text)


def _from_the_file(header: RasterHeader, numbers: list[int]) -> dict[int, str]:
    described = [known_role(header.bands[n].description) for n in numbers]
    coloured = [header.bands[n].colour for n in numbers]
    if all(described) and len(set(described)) == len(numbers) and set(described) & set(MEASURED):
        return dict(zip(numbers, described, strict=True))
    # Writers tag the first three of five bands red, green and blue, whatever they hold.
    agreed = all(text in ("", colour) for text, colour in zip(described, coloured, strict=True))
    if sorted(coloured) == ["blue", "green", "red"] and agreed:
        return dict(zip(numbers, coloured, strict=True))
    sentences = [f"It is not known what the bands hold: {_listing(header)}."]
    if len(numbers) > 3:
        sentences.append("Colour tags are not trusted beyond three bands and alpha.")
    sentences.append(BANDS_HINT)
    if len(numbers) == 1:
        sentences.append("A mask, surface or terrain model needs its 'role' in 'image_table'.")
    raise BadInput(" ".join(sentences))


def _only_clear_or_opaque(sample: np.ndarray) -> bool:
    tops = {*fill_values(sample.dtype)[1:], 255}
    return any(bool(((sample == 0) | (sample == top)).all()) for top in tops)


def known_role(text: str) -> str:
    """The role that a band's name means; empty if it means none."""
    # A description may end in its wavelength, as in "Red edge (717 nm)".
    letters = re.sub(r"[^a-z0-9]", "", text.lower())
    return SPELLINGS.get(re.sub(r"[0-9]{3}(nm)?$", "", letters), "")


def _role(name: str) -> str:
    if role := known_role(name):
        return role
    raise BadInput(f"'{name:.40}' is neither a band role nor a preset. {BANDS_HINT}")


def _listing(header: RasterHeader) -> str:
    bands = [
        f"{n}: tagged {band.colour}"
        + (f", described as '{band.description:.40}'" if band.description else "")
        for n, band in enumerate(header.bands[:12], 1)
    ]
    return f"'{header.name}' has {len(header.bands)} of type {header.dtype} ({'; '.join(bands)})"


def thermal_picture_error(name: str) -> BadInput:
    return BadInput(
        f"'{name}' is a thermal camera's picture: its colours are a palette, not temperatures. "
        "Convert it to a TIFF of temperatures with the camera maker's software."
    )
