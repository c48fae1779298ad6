"""The names that people see for inputs, outputs and processes, where programs see the API's."""

import re
from collections.abc import Collection

from cropline.formats.tables.options import TableOptions
from cropline.processes.declaration import Process
from cropline.processes.registry import processes

WORDS = {
    "n": "number of",
    "mm": "millimetres",
    "min": "minimum",
    "max": "maximum",
    "roi": "region of interest",
    "dataset": "table",
    "decimal": "decimal mark",
} | {word.lower(): word for word in ("CRS", "CWSI", "DOY", "ID", "RMSE")}
SWITCHES = {"true": "on", "false": "off"}
# A name in a message: in quotes or backticks, or bare as `input=value` or as a process's id.
MENTION = re.compile(
    r"(?P<about>\b(?:[Cc]olumns?|[Oo]utputs?|options?) )?"
    r"(?:(?P<mark>['`])(?P<quoted>[^'`\n]{1,80})(?P=mark)(?!\w)"
    r"|(?<![\w'./-])(?P<bare>[a-z_]+=[\w.-]*\w|[a-z]+(?:-[a-z]+)+(?![\w'-]|\.\w)))"
)


def label(name: str) -> str:
    """An API name as words: `n_folds` becomes "Number of folds"."""
    words = " ".join(WORDS.get(word, word) for word in name.split("_"))
    return words[:1].upper() + words[1:]


def input_label(process: Process, name: str) -> str:
    return process.inputs.model_fields[name].title or label(name)


def in_screen_words(text: str, process: Process | None, users_words: Collection[str] = ()) -> str:
    """The message with the API's names replaced by those that the console shows.

    `users_words`, such as the names of the user's columns, stay as they are when in quotes.
    """

    last_setting = ""

    def replacement(mention: re.Match[str]) -> str:
        nonlocal last_setting
        about, word = mention["about"] or "", mention["quoted"] or mention["bare"]
        is_ours = mention["mark"] == "`"
        # A quoted name that begins a sentence, and then has a colon, is the input that it is about.
        is_subject = text[mention.end() :].startswith(":") and not about
        is_theirs = word in users_words and not is_ours and not is_subject
        is_column = about.lower().startswith("column")
        shown = None if is_theirs or is_column else _display_name(word, about.lower(), process)
        if shown is None:
            return f"{about}“{word}”" if is_ours else mention[0]
        name, is_setting, value = word.partition("=")
        if is_setting and name == last_setting and value not in SWITCHES:
            return f"as “{value}”"  # another value for the input that was just named
        last_setting = name if is_setting else ""
        return about.replace("output", "result").replace("Output", "Result") + shown

    return MENTION.sub(replacement, text)


def _display_name(word: str, about: str, process: Process | None) -> str | None:
    """What the screen calls a name, or None if it is not ours. `about` is the word before it."""
    name, is_setting, value = word.partition("=")
    inputs = process.inputs.model_fields if process else {}
    outputs = process.all_outputs if process else {}
    output, _, maker = word.partition(" from ")  # as a message names an earlier job's output
    if maker in processes():
        return f"“{processes()[maker].result_title(output, '')}”"
    if about.startswith("option"):
        shown = label(name)
    elif name in outputs and (about.startswith("output") or name not in inputs) and not is_setting:
        shown = outputs[name].title
    elif process and name in inputs:
        shown = input_label(process, name)
    elif name in processes():
        shown = processes()[name].title
    elif process and name in process.terms and "_" in name:  # a code, such as a flag
        shown = process.terms[name].name
    elif name in TableOptions.model_fields and "_" in name:
        shown = label(name)
    else:
        return None
    if not is_setting:
        return f"“{shown}”"
    return f"“{shown}” {SWITCHES[value]}" if value in SWITCHES else f"“{shown}” as “{value}”"
