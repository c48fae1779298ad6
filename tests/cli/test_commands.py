import json
import subprocess
import sys

import polars as pl
import pytest

from cropline.errors import BadInput, Outage
from cropline_cli.client import Client, JobFailed
from cropline_cli.reference import pages
from tests.support.calls import TRIAL
from tests.support.deployments import COMMAND, ROOT
from tests.support.probe import PNG
from tests.support.servers import LOOPBACK, free_port


@pytest.fixture
def flights(tmp_path):
    for name in ("north/a.png", "south/a.png", "south/b.png", "south/notes.txt"):
        (tmp_path / "flights" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "flights" / name).write_bytes(PNG + name.encode())
    return tmp_path / "flights"


def test_help_imports_none_of_the_heavy_libraries():
    heavy = {"pydantic", "numpy", "httpx", "sqlalchemy"}
    probe = f"import sys, cropline_cli.main; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", probe], check=True)


def test_run_needs_no_service_and_saves_every_output(embedded, tmp_path, flights):
    (tmp_path / "trial.csv").write_bytes(TRIAL.replace(b",", b"|"))
    flags = [
        "--dataset",
        tmp_path / "trial.csv",
        "--separator",
        "|",
        "--column",
        "yield kg",
        "--with-model",
    ]
    before = embedded.http.get("/jobs").json()
    done = embedded.command(
        "run",
        "probe",
        *flags,
        "--images",
        flights / "*" / "a.png",
        "--gated_from=1",
        "--out",
        tmp_path / "out",
    )
    assert done.returncode == 0 and "Probed." in done.stdout, done.stderr
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert (summary["sum"], list(summary["images"])) == (8, ["north/a.png", "south/a.png"])
    saved = (
        "copy.csv figure.png files.zip model.zip provenance.json report.html summary.json table.csv"
    )
    names = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert names == [".cropline-results", *saved.split()]
    assert len(embedded.http.get("/jobs").json()["jobs"]) == len(before["jobs"])


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["probe", "--fault", "refuse"], 1, "Row 3 is wrong."),
        (["probe", "--dataset", "absent.csv"], 2, "Cannot read 'absent.csv'"),
        (["probe", "--shards", "many"], 2, "'shards'"),
        (["biplot"], 2, "local-biplot"),
        (["echo", "--url", f"http://{LOOPBACK}:{{port}}"], 3, "Nothing answers"),
    ],
)
@pytest.mark.parametrize("on_service", [True, False], ids=["on a service", "here"])
def test_errors_are_one_line_and_an_exit_code(embedded, words, code, message, on_service):
    flags = [word.format(port=free_port()) for word in words[1:]]
    place = ["--url", embedded.url] if on_service else []
    done = embedded.command("run", words[0], *place, *flags)
    assert done.returncode == code and message in done.stderr and "Traceback" not in done.stderr


def test_a_processs_help_comes_from_its_declaration(embedded):
    text = embedded.command("run", "local-biplot", "--help").stdout
    assert "--n-clusters" in text and "--sheet" in text and "Default: 4." in " ".join(text.split())


def test_a_wrong_setting_is_named(embedded):
    environment = embedded.environment | {"CROPLINE_MAX_FILES": "lots"}
    done = subprocess.run([*COMMAND, "migrate"], env=environment, capture_output=True, text=True)
    assert done.returncode == 2 and "CROPLINE_MAX_FILES" in done.stderr


def test_the_client_takes_frames_and_folders_and_gives_frames(embedded, flights):
    frame = pl.DataFrame({"plot": ["007"], "x": [1.5]})
    first = embedded.client.submit("probe", dataset=frame, images=flights, labels=["client"])
    second = embedded.client.run("probe", dataset=first.output("copy"))
    assert second.table("copy").equals(frame)
    assert list(first.summary["images"]) == ["north/a.png", "south/a.png", "south/b.png"]
    assert [job.id for job in embedded.client.jobs(label="client")] == [first.id]


def test_the_client_sends_a_large_set_in_stages(embedded, tmp_path):
    for number in range(450):
        (tmp_path / f"{number}.png").write_bytes(PNG)
    steps = []
    assert embedded.client.upload_images(tmp_path, progress=steps.append)["count"] == 450
    assert len(steps) == 3


def test_the_client_raises_what_went_wrong(embedded, tmp_path):
    with pytest.raises(BadInput, match="did you mean 'message'"):
        embedded.client.submit("echo", mesage="x")
    with pytest.raises(Outage):
        Client(f"http://{LOOPBACK}:{free_port()}", "key").job("x")
    job = embedded.client.submit("probe", gate=tmp_path / "never")
    with pytest.raises(TimeoutError):
        job.wait(timeout=0.1)
    job.delete()
    with pytest.raises(JobFailed, match="Deleted"):
        job.table()


def test_the_reference_pages_are_current():
    made = dict(pages())
    folder = ROOT / "docs" / "reference"
    found = {
        path.relative_to(folder).as_posix(): path.read_text("utf-8")
        for path in folder.rglob("*.md")
    }
    assert found == made, "run `make docs`"
