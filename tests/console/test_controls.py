"""What is entered in a form is what the process gets, for every input of every process."""

import json

import pytest

from cropline.errors import BadInput
from cropline.processes.display_names import in_screen_words, input_label
from cropline.processes.registry import processes
from cropline.processes.typed_text import from_texts
from cropline_api.console.controls import process_controls
from cropline_api.console.forms import ProcessForm

UNSET = object()


def control(process_id, name):
    return process_controls(processes()[process_id])[name]


def received(control, entered):
    texts = control.texts({control.name: entered})
    return from_texts(control.name, texts, control.schema) if texts else UNSET


@pytest.mark.parametrize("process", processes().values(), ids=list(processes()))
def test_every_input_has_one_place_and_keeps_its_values(process):
    form = ProcessForm(process, {})
    groups = form.groups([])
    placed = [control.name for group in groups for control in group.controls]
    assert sorted(placed) == sorted(process.inputs.model_fields)
    unfolded = [group.title for group in groups[1:] if group.unfolded]
    assert unfolded == (["Other files"] if process.id == "predict" else [])
    assert all(not control.required for group in groups[1:] for control in group.controls)
    for name, control in form.controls.items():
        assert received(control, ["", *control.shown({})]) is UNSET, name
        if name in process.file_inputs:
            continue
        listed = [json.loads(entry) for entry in control.options]
        listed = [[value] for value in listed] if control.widget == "ticks" else listed
        for value in (*listed, process.example.get(name), control.default):
            got = received(control, ["", *control.entries_for(value)])
            if isinstance(value, str) and isinstance(got, list):  # one column, where several may be
                [got] = got
            assert (control.default if got is UNSET else got) == value or value is None, name


@pytest.mark.parametrize("name", ["null", "2020", "a,b", '["x"]', "t\nha", '"', "*", "[]", "收量"])
def test_any_column_name_arrives_whole(name):
    one, many = control("local-biplot", "target"), control("local-biplot", "features")
    assert received(one, one.entries_for(name)) == name
    assert received(many, many.entries_for([name])) == [name]
    assert received(many, many.entries_for([name, "b"])) == [name, "b"]


@pytest.mark.parametrize(
    ("process_id", "name", "entered", "value"),
    [
        ("plot-grid", "corners", ["1, 2.5\r\n[3,4]\r\n\r\n"], [[1, 2.5], [3, 4]]),
        ("plot-grid", "corners", ["[\r\n [1, 2],\r\n [3, 4]\r\n]"], [[1, 2], [3, 4]]),
        ("segment", "roi", [" 1, 2,3, 4 "], [1, 2, 3, 4]),
        ("plot-traits", "wet_plots", ["101\r\n007"], ["101", "007"]),
        ("plot-traits", "statistics", [""], []),
        ("join-tables", "match_dates", [""], False),
        ("feature-groups", "mandatory", ["", "[]"], []),
        ("feature-groups", "mandatory", ["", "[]", '"doy"'], ["doy"]),
    ],
)
def test_entries_as_people_make_them(process_id, name, entered, value):
    assert received(control(process_id, name), entered) == value


@pytest.mark.parametrize(
    ("process_id", "name", "entered", "value"),
    [
        ("plot-grid", "plot_width", "3,8", 3.8),
        ("plot-grid", "plot_width", "0,125", 0.125),
        ("plot-grid", "first_plot", "1,001", 1001),
        ("plot-grid", "corners", "315763,5\t4900913,25\r\n1\t2", [[315763.5, 4900913.25], [1, 2]]),
        ("segment", "roi", "1 2 3 4", [1, 2, 3, 4]),
        ("segment", "roi", "1,2,3,4", [1, 2, 3, 4]),
        ("plot-traits", "percentiles", "2,5; 97,5", [2.5, 97.5]),
        ("plot-traits", "wet_plots", "101\t102\r\n", ["101", "102"]),
    ],
)
def test_decimal_commas_and_pasted_cells(process_id, name, entered, value):
    assert received(control(process_id, name), [entered]) == value


def test_a_number_with_two_readings_is_asked_about():
    with pytest.raises(BadInput, match=r"Write 1\.250 or 1250"):
        received(control("plot-grid", "plot_width"), ["1,250"])


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Send missing_in=both.", "Send “{missing_in}” as “both”."),
        ("Set `match_dates=false`.", "Set “{match_dates}” off."),
        ("'left_on': Column 'how' is missing.", "“{left_on}”: Column 'how' is missing."),
        ("Set how=left if so, or how=full.", "Set “{how}” as “left” if so, or as “full”."),
        ("'header_row': It must be 1.", "“Header row”: It must be 1."),
        ("Give the output 'table' to plot-traits.", "Give the result “{table}” to “{traits}”."),
        (
            "'right' is the user's own, and isn't 'on'.",
            "'right' is the user's own, and isn't “{on}”.",
        ),
        (
            "See `cprom` in 'plot-traits.csv', a well-known file.",
            "See “cprom” in 'plot-traits.csv', a well-known file.",
        ),
    ],
)
def test_the_apis_words_become_the_screens(text, shown):
    join = processes()["join-tables"]
    names = {name: input_label(join, name) for name in join.inputs.model_fields}
    names |= {"table": join.outputs["table"].title, "traits": processes()["plot-traits"].title}
    assert in_screen_words(text, join, {"right"}) == shown.format(**names)
