"""Numbers as people type them, or paste them from a spreadsheet, in the API's spelling."""

import re

from cropline.errors import BadInput

DECIMAL_COMMA = re.compile(r"[-+]?[0-9]*,[0-9]+")
THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}(,[0-9]{3})+")


def one_number(name: str, text: str, is_whole: bool = False) -> str:
    """Anything that is no number with a comma is left as it is."""
    if THOUSANDS.fullmatch(text):
        if is_whole or text.count(",") > 1:
            return text.replace(",", "")
        raise BadInput(
            f"'{name}': {text} can be read in two ways. Write {text.replace(',', '.')} or "
            f"{text.replace(',', '')}."
        )
    return text.replace(",", ".") if DECIMAL_COMMA.fullmatch(text) else text


def several_numbers(name: str, text: str) -> str:
    """Where tabs, semicolons or spaces alone keep the numbers apart, a comma is a decimal mark."""
    if text.startswith("[") or (re.search(r",\s|\s,", text) and not re.search("[\t;]", text)):
        return text
    cells = re.split(r"[\s;]+", text.strip(" \t;"))
    return ", ".join(one_number(name, cell) for cell in cells) if len(cells) > 1 else text
