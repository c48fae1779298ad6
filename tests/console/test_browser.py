"""The console as a person uses it, in Chromium."""

import io
import json
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import openpyxl
from playwright.sync_api import expect

from cropline.processes.registry import processes
from tests.console.actions import (
    download,
    file,
    label_of,
    report,
    results,
    run,
    title_of,
    upload_in,
)
from tests.support.calls import ended, submit, upload, upload_images
from tests.support.probe import PNG

SCRIPT = "<script>alert(1)</script>"
BREAKOUT = '"><img src=x onerror=alert(1)>'


def test_from_signing_in_to_a_second_analysis(stranger, key, http):
    page = stranger
    page.goto("/")
    page.get_by_label("Your key").fill(key)
    page.keyboard.press("Enter")
    page.get_by_role("link", name=title_of("join-tables")).first.click()
    expect(page.locator("#field-left_on")).to_contain_text(
        f"Choose “{label_of('join-tables', 'left')}” first"
    )
    left, right = b"site,plot,ndvi\nA,1,0.5\nA,2,0.7\n", b"id;farm;yield\n1;A;5,5\n2;A;7,5\n"
    upload_in(page, "left").set_input_files(file("flight.csv", left))
    upload_in(page, "right").set_input_files(file("harvest.csv", right))
    # Keys pair up in the order of the ticks, which is not the left table's.
    for name, column in [("left", "plot"), ("left", "site"), ("right", "id"), ("right", "farm")]:
        page.locator(f"#field-{name}_on").get_by_label(column, exact=True).check()
    run(page)
    expect(report(page)).to_contain_text("7.5")
    expect(page.locator(".heading")).to_contain_text("flight.csv")
    assert results(http, page)["provenance"]["parameters"]["left_on"] == ["plot", "site"]
    assert report(page).evaluate("body => body.offsetHeight <= innerHeight")

    title = processes()["join-tables"].outputs["table"].title
    assert download(page, f"{title} as CSV").endswith(b"\nA,2,0.7,2,A,7.5\n")
    assert b"observationUnitDbId" in download(page, f"{title} as BrAPI")
    page.get_by_role("link", name=f"Use {title} in an analysis").click()
    page.get_by_role("link", name="Probe as “Table”").click()
    expect(page.locator("#input-column option")).to_have_text(
        ["Not set", "plot", "ndvi", "id", "yield"]
    )
    page.locator("#input-column").select_option(label="yield")
    run(page)
    expect(report(page)).to_contain_text("Probed.")
    assert results(http, page)["summary"]["sum"] == 13
    page.get_by_role("button", name="Sign out").click()
    page.goto("/console/jobs")
    page.get_by_label("Your key").fill(key)
    page.keyboard.press("Enter")
    expect(page.locator(".listing li")).to_have_count(2)


def test_files_chosen_before_the_scripts_arrive_are_taken_up(page, http):
    right = upload(http, b"id,yield\n1,5.5\n")
    held = []
    page.route("**/form.js", lambda route: held.append(route))
    page.goto("/console/run/join-tables", wait_until="commit")
    page.locator("[data-run]").wait_for(state="attached")
    upload_in(page, "left").set_input_files(file("flight.csv", b"plot,ndvi\n1,0.5\n"))
    page.locator("#input-right").select_option(right, force=True)
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    expect(page.locator("#field-left_on")).to_contain_text("ndvi")
    expect(page.locator("#field-right_on")).to_contain_text("yield")


def test_several_weather_files_go_up_as_one_and_their_unit_is_asked_for(page, http):
    days = "date,tmean\n" + "".join(f"2024-01-{day:02},59\n" for day in range(1, 11))
    page.goto("/console/run/phenology-features")
    rated = b"site,date\nHill,2024-01-10\nVale,2024-01-04\n"
    upload_in(page, "observations").set_input_files(file("rated.csv", rated))
    files = [file(f"{site}.csv", days.encode()) for site in ("Hill", "Vale")]
    upload_in(page, "weather").set_input_files(files)
    expect(page.locator("#input-weather")).to_contain_text("Hill and 1 more")
    run(page)
    page.get_by_role("button", name="They are in °F").click()
    expect(report(page)).to_contain_text("60 to 150 degree days")


def test_a_table_read_wrongly_is_read_again(page, http):
    page.goto("/console/data")
    content = b"plot\tgrains\tscore\n1\t1,234\t-9999\n2\t2,500\t3\n"
    page.get_by_label("A table, plot").set_input_files(file("counts.tsv", content))
    page.get_by_text("Say how to read").click()
    page.get_by_label("Encoding").fill("klingon")
    page.get_by_role("button", name="Upload the file").click()
    expect(page.locator(".error")).to_contain_text("not a known encoding")
    page.get_by_label("Encoding").fill("")
    page.get_by_label("Missing").fill("-9999\nnone")
    page.get_by_role("button", name="Upload the file").click()
    expect(page.locator(".finding")).to_contain_text("2 rows and 3 columns")
    for mark, grains in [("comma", "1.234"), ("point", "1234")]:
        page.get_by_text("Not read as you meant?").click()
        page.get_by_label("Decimal mark").select_option(label=mark)
        page.get_by_role("button", name="Read it again").click()
        expect(page.locator("tbody tr").first.locator("td")).to_have_text(["1", grains, ""])
    page.get_by_text("Not read as you meant?").click()
    page.get_by_label("Text columns").fill("absent")
    page.get_by_role("button", name="Read it again").click()
    expect(page.get_by_role("alert")).to_contain_text("absent")
    expect(page.get_by_label("Text columns")).to_have_value("absent")
    assert download(page, "Download") == content
    assert len(http.get("/datasets").json()["datasets"]) == 1
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Nothing here yet")).to_be_visible()


def test_a_refusal_keeps_the_entries_and_a_failure_can_be_changed(page, http):
    first, second = upload(http, b"a,b\n1,2\n", "one.csv"), upload(http, b"b,c\n3,4\n", "two.csv")
    page.goto(f"/console/run/probe?dataset={first}")
    page.locator("#input-column").select_option(label="b")
    page.locator("#input-dataset").select_option(second)
    expect(page.locator("#input-column option")).to_have_text(["Not set", "b", "c"])
    page.get_by_label("Upload for Images").set_input_files([file(f"{n}.png", PNG) for n in "xy"])
    page.get_by_label("Upload for Model").set_input_files(file("t.csv", b"a\n1\n"))
    expect(page.locator("#field-model")).to_contain_text("is a table, not a model")
    page.get_by_label("Shards").fill("many")
    page.get_by_label("Words").fill("one, two\nthree")
    page.get_by_label("Fault").select_option(label="refuse")
    page.get_by_label("A name for this job").fill("North field")
    run(page)
    expect(page.get_by_role("alert")).to_contain_text("“Shards”: It must be a whole number")
    expect(page.get_by_role("alert")).to_be_focused()
    expect(page.get_by_label("Shards")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Shards").fill("2")
    run(page)
    expect(page.get_by_role("alert")).to_have_text("Row 3 is wrong.")
    page.get_by_role("link", name="Change and run again").click()
    page.get_by_label("Fault").select_option("")
    run(page)
    expect(report(page)).to_contain_text("Probed.")
    summary = results(http, page)["summary"]
    assert (summary["sum"], summary["total"], summary["words"]) == (3, 1, ["one, two", "three"])
    assert list(summary["images"]) == ["x.png", "y.png"]
    assert len(http.get("/jobs", params={"search": "North field"}).json()["jobs"]) == 2


def test_progress_is_live_and_a_job_can_be_cancelled(page, http, gate):
    job = submit(http, gate=gate, shards=2, gated_from=1, seconds=1)
    page.goto(f"/console/jobs/{job}")
    expect(page).to_have_title(re.compile("^[1-4][0-9]%"))
    expect(page.get_by_role("status")).to_contain_text("Round 1")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("was cancelled")).to_be_visible()
    assert ended(http, job)["status"] == "dismissed"
    page.goto(f"/console/jobs/{submit(http, gate=gate)}")
    listing = page.context.new_page()
    listing.goto("/console/jobs")
    expect(listing.locator("[data-live]")).to_have_count(1)
    gate.touch()
    expect(report(page)).to_contain_text("Probed.")
    expect(listing.locator(".status")).to_have_text(["Done", "Cancelled"])
    page.get_by_role("button", name="Delete").click()
    expect(page.locator(".status")).to_have_text(["Cancelled"])


def test_a_users_text_stays_text(page, http):
    names = [SCRIPT, "=1+1", "$x$", "урожай 收量", "{{ 7*7 }}", BREAKOUT]
    header = ",".join('"' + name.replace('"', '""') + '"' for name in names)
    content = f"plot,{header}\n{SCRIPT},1,2,3,4,5,6\n=1+1,1,2,3,4,5,6\n".encode()
    table = upload(http, content, "<img src=x onerror=alert(1)>.csv")
    other = upload(http, f"plot,yield\n{SCRIPT},1\n=1+1,2\n".encode())

    def shows(path, *texts):
        if path:
            page.goto(f"/console{path}")
        for text in texts:
            expect(page.locator("main")).to_contain_text(text)
        assert page.locator("main script, main img[src=x]").count() == 0

    shows("/data", "<img src=x")
    shows(f"/data/{table}", *names)
    shows(f"/run/join-tables?left={table}&right={other}", *names)
    page.locator("#field-left_on").get_by_label(SCRIPT).check()
    page.get_by_label("A name for this job").fill(BREAKOUT)
    run(page)
    expect(page.get_by_role("alert")).to_be_visible()
    shows(None, f"Ticked: {SCRIPT}")
    page.locator("#field-left_on").get_by_label(SCRIPT).uncheck()
    for side in ("left", "right"):
        page.locator(f"#field-{side}_on").get_by_label("plot", exact=True).check()
    run(page)
    for name in names:
        expect(report(page)).to_contain_text(name)
    assert report(page).locator("script, img[src=x]").count() == 0
    job, title = page.url.rpartition("/")[2], processes()["join-tables"].outputs["table"].title
    assert "\n'=1+1," in download(page, f"{title} as CSV").decode()
    sheet = openpyxl.load_workbook(io.BytesIO(download(page, f"{title} as Excel"))).active
    assert [(sheet[at].value, sheet[at].data_type) for at in ("C1", "A3")] == [("=1+1", "s")] * 2
    shows(f"/jobs/{job}/outputs/table", *names)
    shows("/jobs", BREAKOUT)
    shows("/run/probe", BREAKOUT)
    shows(f"/jobs/{ended(http, submit(http, words=[SCRIPT]))['jobID']}/outputs/summary", SCRIPT)
    shows(f"/data/{upload_images(http, '<img src=x onerror=alert(1)>.png')}", "<img src=x")


def test_a_page_on_another_port_cannot_act_for_the_user(page, http, embedded, tmp_path):
    table = upload(http)
    action = f"{embedded.url}/console/data/{table}/delete"
    (tmp_path / "index.html").write_text(f'<form method="post" action="{action}"><button>Go')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        server.shutdown()
    with page.expect_request(action) as sent:
        page.get_by_role("button").click()
    assert "cropline" in sent.value.all_headers()["cookie"]
    expect(page.get_by_role("alert")).to_contain_text("outside the console")
    assert http.get(f"/datasets/{table}").status_code == 200


def test_a_long_list_of_columns_by_keyboard(page, http):
    names = [f"{index}{n}_{statistic}" for index in "AB" for n in range(5) for statistic in "xy"]
    table = upload(http, f"{','.join(names)}\n{','.join('1' * 20)}\n".encode())
    page.goto(f"/console/run/trait-structure?dataset={table}")
    features = page.locator("#field-features")
    features.get_by_role("searchbox").fill("b*_y")
    for key in ("Enter", "Tab", "Enter", "Tab", "Tab", "ArrowDown", "Space", "Tab"):
        page.keyboard.press(key)
    expect(features.locator("[data-ticked]")).to_have_text("Ticked: B0_y, B2_y, B3_y, B4_y")
    assert features.locator(":focus").count() == 0


def test_every_form_fits_a_phone_and_labels_its_controls(page, http):
    table = upload(http, b"plot,a_column_with_a_name_that_is_far_too_long_for_any_phone\n1,2\n")
    page.set_viewport_size({"width": 340, "height": 700})
    survey = """() => {
        document.querySelectorAll("details").forEach((fold) => (fold.open = true));
        const controls = document.querySelectorAll("input:not([type=hidden]), select, textarea");
        return {
            width: document.documentElement.scrollWidth,
            unlabelled: [...controls].filter((c) => !c.labels.length && !c.ariaLabel).length,
        };
    }"""
    job = ended(http, submit(http, dataset=table))["jobID"]
    paths = ["", "/data", f"/data/{table}", "/jobs", f"/jobs/{job}", f"/jobs/{job}/outputs/copy"]
    paths += [f"/run/{name}?dataset={table}&left={table}" for name in processes()]
    for path in paths:
        assert page.goto(f"/console{path}").ok
        assert page.evaluate(survey) == {"width": 340, "unlabelled": 0}, path


def test_the_api_reference_needs_no_internet(stranger):
    stranger.goto("/docs")
    expect(stranger.get_by_text("/processes/local-biplot/execution")).to_be_visible()


def test_columns_are_offered_from_boundaries_and_from_either_of_two_files(page, http):
    shape = {"type": "Polygon", "coordinates": [[[0, 0], [1, 0], [1, 1], [0, 0]]]}
    plot = {"type": "Feature", "geometry": shape, "properties": {"name": "a", "block": 1}}
    plots = json.dumps({"type": "FeatureCollection", "features": [plot]}).encode()
    page.goto("/console/run/plot-traits")
    upload_in(page, "plots").set_input_files(file("plots.geojson", plots))
    expect(page.locator("#input-plot_id option")).to_have_text(["Not set", "name", "block"])
    page.get_by_text("Other files").click()
    upload_in(page, "field_table").set_input_files(file("t.csv", b"name,yield\na,5\n"))
    expect(page.locator("#input-field_trait option")).to_have_text(["Not set", "yield", "block"])


def test_questions_are_answered_with_buttons(page, http):
    rows = [
        f"{name},{n * 7 % 11},{n}"
        for n, name in enumerate(["dry", "Dry", "dry", *[BREAKOUT[1:]] * 3])
    ]
    content = "\n".join(["treatment,a,b", *rows, "Mean,6.9,3.9"]).encode()
    page.goto("/console/run/trait-structure")
    upload_in(page, "dataset").set_input_files(file("trial.csv", content))
    page.get_by_role("button", name="leave them out").click()
    for column in "ab":
        page.locator("#field-features").get_by_label(column, exact=True).check()
    run(page)
    expect(page.get_by_role("alert")).to_contain_text("only in letter case")
    page.get_by_label("A name for this job").press("Enter")  # which must choose nothing
    page.get_by_role("button", name="They are the same").click()
    expect(report(page)).to_contain_text("read 'Dry' as 'dry'")
    assert results(http, page)["summary"]["n_rows"] == 6


def test_a_job_that_failed_with_a_question_offers_its_choices(page, http):
    counts = "".join(f"{n % 50},{n % 7}\n" for n in range(300_000))
    dataset = upload(http, f"aphids,height\n999,3\n{counts}".encode())
    job = submit(http, "trait-structure", dataset=dataset, features=["aphids", "height"])
    assert ended(http, job)["status"] == "failed"
    page.goto(f"/console/jobs/{job}")
    page.get_by_role("button", name="It was measured").dblclick()
    expect(report(page)).to_contain_text("The 2 traits")
    assert results(http, page)["summary"]["n_rows"] == 300_001
    assert len(http.get("/jobs").json()["jobs"]) == 2


def test_a_large_file_goes_on_after_a_break_and_after_a_reload(page, http, tmp_path):
    (large := tmp_path / "flight.png").write_bytes(content := PNG + bytes(range(256)) * 400_000)
    (small := tmp_path / "small.png").write_bytes(PNG)
    offsets = []

    def break_some(route):
        if route.request.method == "PATCH":
            offsets.append(int(route.request.headers["upload-offset"]) // 2**25)
            if len(offsets) in (2, 4):
                return route.abort() if len(offsets) == 2 else None  # the fourth hangs
        return route.continue_()

    page.route("**/console/uploads/*", break_some)
    for attempt in range(2):
        page.goto("/console/data")
        form = page.locator("form[data-upload$=images]")
        form.locator("input[type=file]").first.set_input_files([small, large])
        form.get_by_role("button").last.click()
        while not attempt and len(offsets) < 4:
            page.wait_for_timeout(20)
    page.wait_for_url(re.compile(r"/data/\w+$"))
    assert offsets == [0, 1, 1, 2, 2, 3]
    [made] = http.get("/images").json()["images"]
    assert made["count"] == 2
    assert http.get(f"/images/{made['id']}/files/flight.png").content == content
