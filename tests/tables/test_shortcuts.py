"""The quick ways through a tidy file give what the careful ways give, or step aside."""

import json
import os
import random
import re

import pytest

from cropline.errors import BadInput
from cropline.formats.tables import json_tables, regular_csv, scanning

ROUNDS = 400 * int(os.environ.get("FUZZ", "1"))
NAMES = ["yield", "plot", "date", "x^2", "NA", "1.5", "", "a.b", "t/ha", "é", "^a$", "sample id"]
ODD_CELLS = [
    *("", " ", "NA", "nan", "inf", "-", ".", "dead", "None", "Total", "Mean", "```", "yield"),
    *("1.234", "1,234", "1.5", "1,5", "1.234,5", " 2.5", "2.5 ", "007", "1e3", "1e999", "+1", "5."),
    *("12345678901234567", '"2.5"', '"a\nb"', '""', '5"', "\xa0", "45000.5", "-0.0", "\r", "(t)"),
]
ODD_VALUES = [
    *("null", "true", "1.10", "7", "-0", "1e3", "1e999", "12345678901234567890", "NaN", "[1]"),
    *('"1.234"', '"1,5"', '"x"', '""', '" 7"', r'"\ud800"', r'"\u00e9\/"', '"}"', '{"a": 1}', "01"),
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


def json_table(rng):
    kinds = [
        lambda: f"{rng.uniform(-50, 50):.3f}",
        lambda: str(rng.randrange(200)),
        lambda: rng.choice(['"Apache"', "null", r'"a \"b\""']),
        lambda: rng.choice(['"2024-02-01"', "null"]),
        lambda: rng.choice(["true", "false"]),
    ]
    columns = {json.dumps(name): rng.choice(kinds) for name in rng.sample(NAMES, rng.randint(1, 4))}
    rows = [[[k, make()] for k, make in columns.items()] for _ in range(rng.choice([1, 4, 600]))]
    row = rng.choice([rows[0], rows[-1]])
    match rng.randrange(8):
        case 0 | 1 | 2:
            rng.choice(row)[1] = rng.choice(ODD_VALUES)
        case 3:
            row.insert(0, rng.choice([row[0], ['"other"', "1"], ['"other" ', "1"]]))
        case 4:
            row.pop()
    space = rng.choice(["", " ", "\n  "])
    records = ["{" + ",".join(f"{space}{k}:{space}{v}" for k, v in row) + "}" for row in rows]
    around = rng.choice(["[%s]", "[%s]\n", '{"rows": [%s]}', "[%s,]", "[%s] x", '{"rows":[%s]'])
    return around % rng.choice([",", ",", ",\n", " "]).join(records)


def outcome(read, text, **options):
    try:
        frame, schema = read(text, **options)
    except BadInput as error:
        return str(error)
    return frame.rows(), schema.model_dump()


@pytest.mark.parametrize(
    ("make", "module", "shortcut"),
    [(text_table, regular_csv, "read_plain_table"), (json_table, json_tables, "read_even_records")],
)
def test_shortcuts_change_nothing(read, monkeypatch, make, module, shortcut):
    quick, taken = getattr(module, shortcut), []

    def watched(*arguments):
        taken.append(quick(*arguments))
        return taken[-1]

    for seed in range(ROUNDS):
        rng = random.Random(seed)
        text, options = make(rng), rng.choice([{}, {}, {}, {"decimal": ","}, {"header_row": 2}])
        monkeypatch.setattr(module, shortcut, lambda *_: None)
        careful = outcome(read, text, **options)
        monkeypatch.setattr(module, shortcut, watched)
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
