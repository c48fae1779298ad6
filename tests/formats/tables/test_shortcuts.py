"""The quick ways through a tidy file give what the careful ways give, or step aside."""

import os
import random
import re

from cropline.errors import BadInput
from cropline.formats.tables import regular_csv, scanning

ROUNDS = 400 * int(os.environ.get("FUZZ", "1"))
NAMES = ["yield", "plot", "date", "x^2", "NA", "1.5", "", "a.b", "t/ha", "é", "^a$", "sample id"]
ODD_CELLS = [
    *("", " ", "NA", "nan", "inf", "-", ".", "dead", "None", "Total", "Mean", "```", "yield"),
    *("1.234", "1,234", "1.5", "1,5", "1.234,5", " 2.5", "2.5 ", "007", "1e3", "1e999", "+1", "5."),
    *("12345678901234567", '"2.5"', '"a\nb"', '""', '5"', "\xa0", "45000.5", "-0.0", "\r", "(t)"),
]


def text_table(rng):
    separator, mark = rng.choice([",.", ";,", ";.", "\t,", "\t."])
    kinds = [
        lambda: f"{rng.uniform(-50, 50):.{rng.choice([0, 2, 3])}f}".replace(".", mark),
        lambda: f"{rng.uniform(1, 9):.2f}".replace(".", mark),
        lambda: str(rng.randrange(200)),
        lambda: rng.choice(["Apache", '"St. Lô"', "03.04.2024"]),
    ]
    columns = rng.choices(kinds, k=rng.randint(2, 4))
    rows = [rng.sample(NAMES, len(columns))]
    rows += [[make() for make in columns] for _ in range(rng.choice([1, 4, 70]))]
    for _ in range(rng.randrange(3)):
        at = rng.choice([0, 1, len(rows) - 1, rng.randrange(len(rows))])
        if rng.random() < 0.7:
            rows[at][rng.randrange(len(rows[at]))] = rng.choice(ODD_CELLS)
        else:
            odd = [[""], [""] * len(columns), ["A note, St. 2"], ['"a\nb"'], rows[0], rows[at] * 2]
            rows.insert(at + rng.randrange(2), [*rng.choice(odd)])
    end = rng.choice(["\n", "\r\n"])
    return end.join(map(separator.join, rows)) + end * rng.randrange(3)


def outcome(read, text, **options):
    try:
        frame, schema = read(text, **options)
    except BadInput as error:
        return str(error)
    return frame.rows(), schema.model_dump()


def test_reading_decimals_at_once_changes_nothing(read, monkeypatch):
    quick, taken = regular_csv.read_plain_table, []

    def watched(*arguments):
        taken.append(quick(*arguments))
        return taken[-1]

    for seed in range(ROUNDS):
        rng = random.Random(seed)
        text, options = (
            text_table(rng),
            rng.choice([{}, {}, {}, {"decimal": ","}, {"header_row": 2}]),
        )
        monkeypatch.setattr(regular_csv, "read_plain_table", lambda *_: None)
        careful = outcome(read, text, **options)
        monkeypatch.setattr(regular_csv, "read_plain_table", watched)
        assert outcome(read, text, **options) == careful, (seed, text[:300])
    assert sum(map(bool, taken)) > ROUNDS / 10


def test_regular_files_are_those_of_rfc_4180(monkeypatch):
    monkeypatch.setattr(scanning, "BLOCK_BYTES", 3)
    cell = r'(?:"(?:[^"\r]|""|\r\n)*"|[^",\r\n]*)'
    grammar = re.compile(rf"(?:{cell}(?:,|\r?\n))*{cell}")
    rng = random.Random(0)
    for _ in range(10 * ROUNDS):
        text = "".join(rng.choices(['"', '"', ",", "a", "\n", "\r\n", "\r"], k=rng.randrange(9)))
        assert regular_csv.is_regular(text.encode(), ",") == bool(grammar.fullmatch(text)), text
