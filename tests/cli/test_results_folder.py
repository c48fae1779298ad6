"""Saving a job's files loses nothing that is in the folder already."""

import subprocess
from contextlib import suppress

import pytest

from cropline.errors import BadInput
from cropline_cli.results_folder import check_writable, save_in
from tests.support.deployments import COMMAND, clean_environment


def job(text, *names):
    def write(folder):
        paths = [folder / name for name in ("provenance.json", "table.csv", *names)]
        for path in paths:
            path.write_text(text)
        return paths

    return write


def contents(folder):
    return {path.name: path.read_text() for path in folder.glob("[!.]*.*")}


def test_an_earlier_job_is_replaced_and_what_is_left_of_it_is_named(tmp_path, capsys):
    save_in(tmp_path, job("old", "outliers.csv"))
    assert save_in(tmp_path, job("new")) == [tmp_path / "provenance.json", tmp_path / "table.csv"]
    assert contents(tmp_path)["table.csv"] == "new" and not list(tmp_path.glob("new-*"))
    assert "from an earlier job: 'outliers.csv'." in capsys.readouterr().err


def test_a_file_of_the_users_own_is_kept_and_so_are_the_results(tmp_path):
    (tmp_path / "table.csv").write_text("mine")
    with pytest.raises(BadInput, match=r"your own: 'table\.csv'") as refusal:
        save_in(tmp_path, job("new"))
    (aside,) = tmp_path.glob("new-results-*")
    assert contents(tmp_path) == {"table.csv": "mine"}
    assert str(aside) in str(refusal.value) and contents(aside)["table.csv"] == "new"


def test_a_file_that_no_job_wrote_is_kept_in_a_folder_of_results(tmp_path):
    save_in(tmp_path, job("old"))
    (tmp_path / "across.csv").write_text("mine")
    with pytest.raises(BadInput, match=r"your own: 'across\.csv'"):
        save_in(tmp_path, job("new", "across.csv"))
    assert sorted(contents(tmp_path).values()) == ["mine", "old", "old"]


@pytest.mark.parametrize("provenance", ['{"process": "echo"}', '{"lab": "mine"}', "[1]", "text"])
def test_results_with_no_list_are_known_by_their_provenance(tmp_path, provenance):
    job(provenance)(tmp_path)
    with suppress(BadInput):
        save_in(tmp_path, job("new"))
    assert contents(tmp_path)["table.csv"] == ("new" if "echo" in provenance else provenance)


def test_a_save_that_is_interrupted_leaves_the_earlier_results_whole(tmp_path):
    def interrupted(folder):
        job("new")(folder)
        raise KeyboardInterrupt

    save_in(tmp_path, job("old"))
    with pytest.raises(KeyboardInterrupt):
        save_in(tmp_path, interrupted)
    assert set(contents(tmp_path).values()) == {"old"} and not list(tmp_path.glob("new-*"))


@pytest.mark.parametrize("place", ["file", "file/below"])
def test_a_file_in_place_of_the_folder_is_refused(tmp_path, place):
    (tmp_path / "file").touch()
    with pytest.raises(BadInput, match="file' is not a folder"):
        check_writable(tmp_path / place)


def test_the_command_reads_a_pipe_and_never_replaces_its_own_input(tmp_path):
    def run(*flags, **options):
        command = [*COMMAND, "run", "table-indices", "--out", tmp_path, "--dataset", *flags]
        environment = clean_environment()
        return subprocess.run(command, env=environment, capture_output=True, text=True, **options)

    assert run("/dev/stdin", input="plot,red,green,blue\n1,90,130,60\n").returncode == 0
    before = contents(tmp_path)
    again = run(tmp_path / "table.csv", "--suffix", "_again")
    assert again.returncode == 2 and "your own: 'table.csv'" in again.stderr
    assert contents(tmp_path) == before
