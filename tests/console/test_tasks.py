"""Ordinary tasks, from start to end in a browser, with no use of the API's words."""

import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from cropline.processes.registry import processes
from cropline_api.console import home_page, next_steps
from tests.console.actions import file, label_of, report, results, run, title_of
from tests.console.visits import post
from tests.support.calls import ended, status, submit, summary, upload

WEST, SOUTH = b"plot,yield,height\n1,5,70\n2,6,80\n", b"plot,mass\n1,9\n"


def photo(seed=0):
    pixels = np.random.default_rng(seed).integers(90, 120, (120, 120, 3), np.uint8)
    pixels[30:90, 30:90, 1] += 110
    Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def job_id(page):
    return page.url.rpartition("/")[2]


def test_a_job_shows_its_real_inputs_and_an_upload_its_jobs(page, http):
    west, south = upload(http, WEST, "West.csv"), upload(http, SOUTH, "South.csv")
    first = submit(http, dataset=west)
    summary(http, first)
    http.patch(f"/jobs/{first}", json={"title": "West field"}).raise_for_status()
    page.goto(f"/console/jobs/{first}")
    page.get_by_role("link", name="Change and run again").click()
    page.locator("#input-dataset").select_option(south)
    run(page)
    expect(report(page)).to_contain_text("Probed.")
    assert "West" not in page.locator("main").inner_text()
    second = job_id(page)
    assert "Table: <strong>South.csv</strong>" in http.get(f"/jobs/{second}/results/report").text
    with page.expect_download() as started:
        page.get_by_role("link", name="Shards as CSV").click()
    assert started.value.suggested_filename == "South - Probe - Shards.csv"
    chained = submit(http, other={"href": f"/jobs/{second}/results/copy"})
    summary(http, chained)
    assert "The dataset, from Probe (South.csv)" in http.get(f"/jobs/{chained}/results/report").text
    page.locator(".used").get_by_role("link", name="South.csv").click()
    expect(page.locator(".listing li")).to_have_count(2)
    page.locator(".heading").get_by_role("button", name="Delete").click()
    page.goto(f"/console/jobs/{second}")
    expect(page.locator(".used")).to_contain_text("South.csv (deleted)")


def test_cancel_never_deletes(page, http, gate):
    finishing, stopped = submit(http, gate=gate), submit(http, gate=f"{gate}-never")
    page.route(
        "**/console/jobs",
        lambda route: route.continue_() if route.request.is_navigation_request() else None,
    )
    page.goto("/console/jobs")
    gate.touch()
    summary(http, finishing)
    page.locator(f"#job-{finishing}").get_by_role("button", name="Cancel").click()
    expect(report(page)).to_contain_text("Probed.")
    assert http.post(f"/jobs/{finishing}/cancel").json()["status"] == "successful"
    assert http.get(f"/jobs/{finishing}/results/table").is_success
    page.goto("/console/jobs")
    page.locator(f"#job-{stopped}").get_by_role("button", name="Cancel").click()
    expect(page.locator(".status")).to_have_text(["Cancelled", "Done"])
    assert status(http, stopped)["status"] == "dismissed"
    page.locator(f"#job-{stopped}").get_by_role("button", name="Delete").click()
    expect(page.locator(".status")).to_have_text(["Done"])


def test_a_row_that_has_the_focus_still_shows_its_end(page, http, gate):
    job = submit(http, gate=gate)
    page.goto("/console/jobs")
    page.get_by_role("button", name="Cancel").focus()
    gate.touch()
    expect(page.locator(".status")).to_have_text(["Done"])
    expect(page.locator(f"#job-{job} a")).to_be_focused()


def test_masks_go_on_with_their_photographs(page, http, client, tmp_path):
    for seed in range(2):
        (tmp_path / f"{seed}.png").write_bytes(photo(seed))
    job = client.run("segment", images=tmp_path, method="colour")
    page.goto(f"/console/jobs/{job.id}")
    expect(page.get_by_role("link", name=re.compile("Use Overlays"))).to_have_count(0)
    page.get_by_role("link", name=f"Use {title_of('segment', 'masks')} in").click()
    expect(page.locator(".gallery img")).to_have_count(2)
    page.get_by_role("link", name=title_of("canopy-texture")).click()
    masks = f"/jobs/{job.id}/results/masks"
    expect(page.locator("#input-masks")).to_have_value(masks)
    expect(page.locator(f"#input-images option[value='{masks}']")).to_have_count(0)
    run(page)
    expect(report(page)).to_be_visible()
    assert client.job(job_id(page)).table()["contr"].min() > 0


def test_every_next_step_and_shelf_names_what_exists():
    tables = (next_steps.OF_UPLOADS, next_steps.OF_MODELS, next_steps.OF_OUTPUTS)
    for uses in (uses for table in tables for uses in table.values()):
        assert all(name in processes()[process].file_inputs for process, name in uses)
    for (process, output), uses in next_steps.OF_OUTPUTS.items():
        kinds = {processes()[taker].file_inputs[name].kind for taker, name in uses}
        assert kinds == {processes()[process].outputs[output].kind}
    shelved = {name for shelf in home_page.SHELVES for name in (*shelf.steps, *shelf.extras)}
    assert set(processes()) - shelved == {"echo", "map-tiles"}


@pytest.mark.parametrize(
    "kept", ["regression-linear", "segmenter", "threshold-curve", "phenology-recipe"]
)
def test_a_model_is_offered_only_to_what_takes_it(visitor, http, kept, request):
    content = (
        request.config.rootpath / "tests/formats/models/kept/0.1.0" / kept / "model.zip"
    ).read_bytes()
    text = visitor.get(f"/console/data/{upload(http, content, 'model.zip')}").text
    offered = set(re.findall(r"/run/([\w-]+)\?", text)) - {"probe"}
    assert ("predict" in offered) == (kept == "regression-linear") and offered
    assert ("segment" in offered) == (kept in ("segmenter", "threshold-curve"))


def test_reading_again_keeps_what_earlier_jobs_and_links_need(page, http, visitor):
    table = upload(http, b"plot,score\n1,-1\n2,4\n")
    job = submit(http, dataset=table, column="score")
    assert summary(http, job)["sum"] == 3
    twice = [post(visitor, f"/data/{table}", {"missing": "-1"}).headers["location"] for _ in "12"]
    assert twice[0] == twice[1] and len(http.get("/datasets").json()["datasets"]) == 1
    page.goto(f"/console/jobs/{job}/again")
    expect(page.locator("#input-dataset :checked")).to_contain_text("as it was read before")
    run(page)
    expect(report(page)).to_contain_text("Probed.")
    assert results(http, page)["summary"]["sum"] == 3
    page.goto(f"/console/data/{table}")
    page.get_by_role("link", name="See the newest reading").click()
    expect(page.locator("tbody td")).to_have_text(["1", "", "2", "4"])
    page.locator(".heading").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Nothing here yet")).to_be_visible()
    assert http.get("/usage").json()["stored_bytes"]["uploads"] == 0


def test_a_form_keeps_its_entries_through_other_tables_and_back(page, http):
    west, south = upload(http, WEST), upload(http, SOUTH)
    page.goto(f"/console/run/probe?dataset={west}")
    page.locator("#input-column").select_option(label="height")
    page.locator("#input-dataset").select_option(south)
    expect(page.locator("#input-column option")).to_have_text(["Not set", "plot", "mass"])
    page.locator("#input-dataset").select_option(west)
    expect(page.locator("#input-column :checked")).to_have_text("height")
    page.get_by_label("Seconds").fill("0,2")
    page.get_by_label("Words").fill("one\ttwo")
    run(page)
    expect(report(page)).to_contain_text("Probed.")
    parameters = results(http, page)["provenance"]["parameters"]
    assert (parameters["seconds"], parameters["words"]) == (0.2, ["one", "two"])
    page.go_back()
    expect(page.get_by_label("Seconds")).to_have_value("0,2")
    expect(page.locator("#input-column :checked")).to_have_text("height")


def test_a_folder_becomes_a_set_that_can_be_browsed_and_added_to(page, http, tmp_path):
    (folder := tmp_path / "North camera").mkdir()
    for number in range(110):
        (folder / f"IMG_{number:03}.png").write_bytes(photo() if number != 104 else b"broken")
    for name in ("Thumbs.db", "notes.txt"):
        (folder / name).write_text("x")
    page.goto("/console/data")
    page.get_by_label("Or a whole folder").set_input_files(folder)
    page.get_by_role("button", name="Upload the images").click()
    expect(page.locator("p.caution")).to_contain_text("'notes.txt'")
    page.get_by_role("link", name="See the set").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("North camera")
    expect(page.locator(".caution")).to_contain_text("IMG_104.png")
    first = page.locator(".gallery img").first
    first.scroll_into_view_if_needed()
    expect(first).to_have_js_property("naturalWidth", 120)
    for _ in range(2):
        page.get_by_role("link", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("97 to 110 of 110 files")
    expect(page.locator(".gallery .damaged")).to_contain_text("IMG_104.png")
    page.get_by_text("Add images to this set").click()
    added = [file("forgotten.png", photo()), file("Thumbs.db", b"x")]
    page.get_by_label("Images, or ZIPs").set_input_files(added)
    page.get_by_role("button", name="Add the images").click()
    page.get_by_role("link", name="See the set").click()
    page.get_by_label("Find a file").fill("forgot")
    page.keyboard.press("Enter")
    expect(page.locator(".gallery li")).to_have_count(1)
    assert http.get("/images").json()["images"][0]["count"] == 111


def expect_only_listed(page, job):
    # The count comes first, since it waits for a longer list to be replaced.
    expect(page.locator(".listing li")).to_have_count(1)
    expect(page.locator(".listing li")).to_have_id(f"job-{job}")


def test_jobs_are_found_and_things_are_named(page, http):
    west = upload(http, WEST, "West.csv")
    on_west = submit(http, dataset=west)
    labelled = submit(http, "echo", envelope={"labels": {"farm": "Öster"}})
    failed = submit(http, fault="refuse")
    for _ in range(55):
        last = submit(http, "echo")
    ended(http, last), ended(http, failed)
    page.goto(f"/console/jobs/{failed}")
    expect(page.locator("header")).to_contain_text(http.get("/usage").json()["tenant"])
    page.get_by_text("Rename").click()
    page.get_by_label("New name").fill("100% dry")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("100% dry")
    assert http.patch(f"/datasets/{west}", json={"title": "Harvest"}).json()["name"] == "West.csv"
    page.goto("/console/jobs")
    for words, job in (("harvest", on_west), ("öster", labelled), ("probe %", failed)):
        page.get_by_label("Search the jobs").fill(words)
        page.keyboard.press("Enter")
        expect_only_listed(page, job)
        assert [
            each["jobID"] for each in http.get("/jobs", params={"search": words}).json()["jobs"]
        ] == [job]
    page.get_by_role("link", name="Show all").click()
    page.wait_for_url("**/console/jobs")
    page.get_by_label("Analysis").select_option(label="Probe")
    page.wait_for_url("**/jobs?*analysis=probe*")  # and for its scripts, as a user must
    expect(page.locator(".listing li")).to_have_count(2)
    page.get_by_label("Status").select_option(label="Failed")
    expect_only_listed(page, failed)
    assert len(http.get("/jobs", params={"input": west}).json()["jobs"]) == 1


def test_each_sheet_is_one_click_away_and_has_its_own_name(page, http, workbook):
    book = workbook(Yield=[["plot", "t"], [1, 5]], Height=[["plot", "cm"], [1, 70]])
    page.goto("/console/run/probe")
    page.get_by_label("Upload for Table").set_input_files(file("book.xlsx", book))
    for sheet, column in (("Height", "cm"), ("Yield", "t")):
        page.get_by_role("button", name=sheet).click()
        expect(page.locator("#input-column option")).to_have_text(["Not set", "plot", column])
    titles = [each["title"] for each in http.get("/datasets").json()["datasets"]]
    assert titles == ["book.xlsx, sheet Height", "book.xlsx, sheet Yield"]
    noted = workbook(Notes=[[2024, 5], [2025, 6]], Data=[["plot", "kg"], [1, 5]])
    page.get_by_label("Upload for Table").set_input_files(file("noted.xlsx", noted))
    page.get_by_role("button", name="Read the sheet 'Data'").click()
    expect(page.locator("#input-column option")).to_have_text(["Not set", "plot", "kg"])


def test_a_question_about_the_file_is_answered_in_the_form(page, http):
    table = upload(http, b"plot\tgrains\n1\t1,234\n2\t2,500\n")
    page.goto(f"/console/data/{table}")
    expect(page.locator(".caution li")).to_have_count(1)
    question = http.get(f"/datasets/{table}").json()["columns"][1]["question"]
    [thousands] = [
        c["label"] for c in question["choices"] if c["inputs"]["decimal"] in (".", "point")
    ]
    expect(page.get_by_role("button", name=thousands)).to_be_visible()
    page.goto(f"/console/run/probe?dataset={table}&column=grains")
    run(page)
    page.get_by_role("button", name=thousands).click()
    expect(report(page)).to_contain_text("Probed.")
    assert results(http, page)["summary"]["sum"] == 3734


def test_a_range_or_a_pattern_finds_its_columns(page, http):
    names = ["plot", "dT", *(f"c{n}" for n in range(10)), "NDLuv", "a_median", "a_median_sd"]
    table = upload(http, f"{','.join(names)}\n{','.join('1' * 15)}\n".encode())
    page.goto(f"/console/run/trait-structure?dataset={table}&features=%22NDLuv%22")
    features = page.locator("#field-features")
    for text, shown in (
        ("dt..NDLuv", names[1:13]),
        ("*_median", ["a_median"]),
        ("c9, dT", ["dT", "c9"]),
        ("dT..", []),
    ):
        features.get_by_role("searchbox").fill(text)
        assert {label.strip() for label in features.locator("label:visible").all_inner_texts()} == {
            *shown
        }
    expect(features).to_contain_text("No name matches.")


def test_a_pattern_that_is_typed_but_not_ticked_stops_the_form(page, http):
    names = [f"c{n}_{kind}" for n in range(7) for kind in ("mean", "sd")]
    rows = np.random.default_rng(0).normal(size=(40, 14)).round(2)
    lines = [",".join(names), *(",".join(map(str, row)) for row in rows)]
    table = upload(http, "\n".join(lines).encode())
    page.goto(f"/console/run/trait-structure?dataset={table}")
    features = page.locator("#field-features")
    features.get_by_role("searchbox").fill("*_sd")
    run(page)
    expect(features.locator("[data-filter]:invalid")).to_be_focused()
    assert not http.get("/jobs").json()["jobs"]
    features.get_by_role("button", name="Tick those shown").click()
    run(page)
    expect(report(page)).to_contain_text("c6_sd")
    assert "c6_mean" not in report(page).inner_text()


def test_a_whole_result_table_can_be_paged_and_searched(page, http):
    lines = ["plot,variety,yield", *(f"{n},V{n % 50},1.42" for n in range(1, 251))]
    job = submit(http, dataset=upload(http, "\n".join(lines).encode()))
    summary(http, job)
    page.goto(f"/console/jobs/{job}/outputs/copy")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("101 to 200 of 250 rows")
    expect(page.locator("tbody td").first).to_have_text("101")
    page.get_by_role("searchbox", name="Find rows").fill("v42 14")
    page.get_by_role("button", name="Find").click()
    expect(page.locator("tbody td")).to_have_text(["142", "V42", "1.42"])


def test_the_form_of_predict_shows_every_file_that_a_model_may_need(page):
    page.goto("/console/run/predict")
    for name in ("dataset", "images", "weather", "fields"):
        expect(page.locator(f"#input-{name}")).to_be_visible()


def test_a_table_of_one_trait_is_not_offered_to_analyses_that_compare_traits():
    def uses(*types):
        info = {"kind": "table", "columns": [{"type": each} for each in types]}
        return {
            process for process, _ in next_steps.uses_of_output("trial-analysis", "blues", info)
        }

    assert "local-biplot" in uses("text", "number", "number")
    assert not {"local-biplot", "trait-structure"} & uses("text", "number")


def test_a_figure_opens_full_size_and_a_point_tells_its_sample(page, client, http):
    values = np.random.default_rng(0).normal(size=(40, 3)).round(2)
    rows = [f"P{n},V{n % 5},{','.join(map(str, row))}" for n, row in enumerate(values)]
    table = upload(http, "\n".join(["plot,variety,a,b,c", *rows]).encode())
    job = client.run("local-biplot", dataset=table, outputs=["table", "biplot_figure", "report"])
    page.goto(f"/console/jobs/{job.id}")
    canvas = page.locator(".samples canvas")
    page.wait_for_function("() => document.querySelector('canvas').width !== 300")
    samples, box = job.table(), canvas.bounding_box()
    x, y = (samples[name].to_numpy() for name in "xy")
    scale = min((box["width"] - 24) / np.ptp(x), (box["height"] - 24) / np.ptp(y))
    across, up = (scale * (v[7] - (v.min() + v.max()) / 2) for v in (x, y))
    canvas.hover(position={"x": box["width"] / 2 + across, "y": box["height"] / 2 - up})
    expect(page.locator(".samples dl")).to_contain_text(f"plot{samples['plot'][7]}")
    page.get_by_label("Find a sample").fill("v3")
    expect(page.locator(".samples")).to_contain_text("Samples found: 8")
    page.set_viewport_size({"width": 380, "height": 700})
    report(page).locator("img").first.click()
    assert page.get_by_role("dialog").locator("img").bounding_box()["width"] >= 1300
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.goto(f"/console/jobs/{job.id}/results/report")
    page.locator("img").first.click()
    assert page.locator("img").first.bounding_box()["width"] >= 1300


def test_no_page_speaks_the_apis_words(visitor):
    assert "Echo" not in visitor.get("/console").text
    for process in processes().values():
        # The table about the images has columns with inputs' names, which users must type.
        markup = r'<p class="note" id="help-image_table">.*|<[^>]*>'
        text = re.sub(markup, " ", visitor.get(f"/console/run/{process.id}").text)
        names = [name for name in process.inputs.model_fields if "_" in name]
        ids = [name for name in processes() if "-" in name]
        assert not re.findall(
            rf".{{0,40}}(?:`|(?<![\w-])(?:{'|'.join(names + ids)})(?![\w-]))", text
        )
        labels = [label_of(process.id, name) for name in process.inputs.model_fields]
        assert len(set(labels)) == len(labels), process.id
