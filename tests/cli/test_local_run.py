"""`cropline run` with no service."""

import os
import subprocess
import sys
import zipfile

import pytest

from cropline_cli.examples import canopy
from cropline_worker.resources import cores
from tests.conftest import need
from tests.support.calls import journal_entries
from tests.support.deployments import COMMAND, clean_environment
from tests.support.probe import expected_total
from tests.support.servers import family, wait_until


def contents(path):
    if path.suffix != ".zip":
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return [(name, archive.read(name)) for name in archive.namelist()]


def test_the_files_are_those_that_a_service_gives(embedded, tmp_path):
    canopy.write_example(tmp_path, plants=2)
    with zipfile.ZipFile(tmp_path / "camera.zip", "w") as archive:
        for image in sorted((tmp_path / "images").iterdir()):
            archive.write(image, image.name)
        archive.writestr("notes.txt", "Windy.")
    command = ["run", "segment", "--images", tmp_path / "camera.zip", "--figure-format", "svg"]
    here = embedded.command(*command, "--out", tmp_path / "here")
    there = embedded.command(*command, "--out", tmp_path / "there", "--url", embedded.url)
    assert "Left out, as they are not images: 'notes.txt'." in here.stderr
    assert here.stdout.replace("/here", "/there") == there.stdout
    saved = [
        {path.name: contents(path) for path in (tmp_path / place).iterdir()}
        for place in ("here", "there")
    ]
    assert {"masks.zip", "report.html", "table.csv"} <= saved[0].keys()
    assert saved[0].keys() == saved[1].keys()
    assert [name for name, content in saved[0].items() if content != saved[1][name]] == []


@pytest.fixture
def gated_run(embedded, tmp_path):
    """A run of two shards that both wait for the gate, so a second process must take one."""
    need(cores() > 1, "this machine has one core")
    flags = ["--shards=2", f"--gate={tmp_path / 'gate'}", f"--journal={tmp_path / 'journal'}"]
    with subprocess.Popen(
        [*COMMAND, "run", "probe", *flags, f"--out={tmp_path / 'out'}"],
        env=embedded.environment | {"TMPDIR": str(tmp_path)},
    ) as run:
        try:
            yield run, {pid for _, pid in journal_entries(tmp_path / "journal", 2)} - {run.pid}
        finally:
            run.kill()


@pytest.mark.parametrize("child_dies", [False, True])
def test_other_cores_help_and_no_task_is_lost_with_a_child(gated_run, tmp_path, child_dies):
    run, (child,) = gated_run
    if child_dies:
        os.kill(child, 9)
    (tmp_path / "gate").touch()
    assert run.wait(60) == 0
    assert f'"total": {expected_total(2)}' in (tmp_path / "out" / "summary.json").read_text()
    assert [name for name, _ in contents(tmp_path / "out" / "files.zip")] == [
        "shards/0.png",
        "shards/1.png",
    ]
    assert child_dies or not list(tmp_path.glob("cropline-*"))


def test_sigterm_leaves_no_temporary_files(gated_run, tmp_path):
    run, _ = gated_run
    run.terminate()
    assert run.wait(60) == 130
    assert not list(tmp_path.glob("cropline-*")) and not (tmp_path / "out").exists()


def test_a_killed_run_leaves_no_process(gated_run):
    run, _ = gated_run
    processes = family(run.pid)
    run.kill()
    run.wait()
    wait_until(lambda: not any(p.is_running() and p.status() != "zombie" for p in processes))


@pytest.mark.parametrize("is_named", [False, True])
def test_the_library_looks_for_compiled_code_where_a_worker_keeps_it(tmp_path, is_named):
    show = "import cropline, numba; print(repr(numba.config.CACHE_DIR))"
    as_worker = "from cropline.runtime import prepare_numerics; prepare_numerics();"
    environment = {k: v for k, v in clean_environment().items() if not k.endswith("_CACHE_DIR")}
    if is_named:
        environment["CROPLINE_CACHE_DIR"] = str(tmp_path)
    places = {
        subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip()
        for code in (show, as_worker + show)
    }
    assert places == {repr(str(tmp_path / "numba") if is_named else "")}
