"""Which mask, and which row of a table, belongs to each image. Ambiguity is refused."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence

import polars as pl

from cropline.errors import BadInput
from cropline.files import File
from cropline.formats.image_sets import SUFFIXES
from cropline.methods.preparation.ids import id_keys
from cropline.phrases import quoted

Spelling = Callable[[str], str]


def stem(name: str) -> str:
    """A name less its image extension, with its folders."""
    start, dot, end = name.rpartition(".")
    return start if dot + end.lower() in SUFFIXES else name


def pair_masks(images: Sequence[File], masks: Sequence[File], input_name: str) -> list[File | None]:
    """Each image's mask: `a.png` or `a_mask.png` for `a.jpg`, or else `a.jpg.png`."""
    names, mask_names = [f.name for f in images], [f.name for f in masks]
    spellings: list[tuple[Spelling, Spelling]] = [
        (str, stem),
        (stem, stem),
        (_loose_stem, _loose_stem),
        (_loose_stem, lambda name: _loose_stem(name).removesuffix("_mask").removesuffix("-mask")),
    ]
    found = _pair(names, mask_names, spellings, f"in '{input_name}'")
    return [None if index is None else masks[index] for index in found]


def match_rows(names: Sequence[str], cells: pl.Series) -> list[int | None]:
    """Each file's row in a table, whose `cells` hold names, paths or stems."""
    typed = [unicodedata.normalize("NFC", key or "").replace("\\", "/") for key in id_keys(cells)]
    spellings: list[tuple[Spelling, Spelling]] = [
        (str, str),
        (stem, str),
        (str.casefold, str.casefold),
        (_loose_stem, _loose_stem),
    ]
    if cells.dtype.is_numeric():  # a spreadsheet has turned the stem 007 into 7
        spellings.append((lambda name: stem(name).rpartition("/")[2].lstrip("0") or "0", str))
    return _pair(names, typed, spellings, "in 'image_table'")


def output_stems(names: Sequence[str]) -> list[str]:
    """Distinct stems for the images' output files: `a.jpg` beside `a.png` keeps its extension."""
    stems = [stem(name) for name in names]
    while True:
        holders = _groups(stems, 0)
        clashing = [i for same in holders.values() if len(same) > 1 for i in same]
        if not clashing:
            return stems
        for index in clashing:
            stems[index] = names[index]


def _loose_stem(name: str) -> str:
    return unicodedata.normalize("NFKC", stem(name)).casefold()  # a no-break space is a space


def _pair(
    names: Sequence[str],
    others: Sequence[str],
    spellings: Sequence[tuple[Spelling, Spelling]],
    where: str,
) -> list[int | None]:
    """Try each way of spelling both sides, with as many of the enclosing folders as agree."""
    found: list[int | None] = [None] * len(names)
    taken: set[int] = set()
    deepest = 1 + min(max((n.count("/") for n in side), default=0) for side in (names, others))
    for depth in range(deepest + 1, 0, -1):
        for spell, spell_other in spellings:
            if len(taken) == min(len(names), len(others)):
                break
            partners = _groups([spell_other(name) for name in others], depth)
            for key, group in _groups([spell(name) for name in names], depth).items():
                matches = partners.get(key, [])
                if taken.issuperset(matches) or all(found[i] is not None for i in group):
                    continue
                if len(group) > 1 or len(matches) > 1:
                    raise BadInput(
                        f"It is ambiguous how {quoted([names[i] for i in group])} should pair "
                        f"with {quoted([others[i] for i in matches])} {where}. Give each image one "
                        "partner, with the same folders and a name of its own."
                    )
                found[group[0]] = matches[0]
                taken.add(matches[0])
    if not taken:
        raise BadInput(
            f"No name {where} matches an image. The images are {quoted(names[:3])}; "
            f"{where} there is {quoted(others[:3]) or 'nothing'}. Give them the same names."
        )
    return found


def _groups(names: Sequence[str], depth: int) -> dict[str, list[int]]:
    """The names' positions, by their last `depth` parts."""
    groups = defaultdict(list)
    for index, name in enumerate(names):
        groups["/".join(name.split("/")[-depth:])].append(index)
    return groups
