"""The manual's commands, run as they are printed, and its links."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cropline_cli.examples import drone, trial
from tests.conftest import need
from tests.support.deployments import ROOT, clean_environment

PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.S | re.M)
    assert found, f"{page} has no {language}"
    return found


@pytest.fixture(scope="module")
def shell(embedded, tmp_path_factory):
    """Runs a script where a reader would be after `make demo` and `make serve`."""
    need(shutil.which("curl") and shutil.which("jq"), "not installed: curl, jq")
    home, key = tmp_path_factory.mktemp("reader"), embedded.new_tenant()
    data = home / "cropline-demo" / "data"
    trial.write_example(data / "trial")
    drone.write_example(data / "flights")
    (home / "cropline-data").mkdir()
    (home / "cropline-data" / "api-key").write_text(key)
    variables = {
        "URL": embedded.url,
        "KEY": key,
        "CROPLINE_URL": embedded.url,
        "CROPLINE_API_KEY": key,
    }
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(script, program=("bash", "-euo", "pipefail", "-c")):
        done = subprocess.run(
            [*program, script.replace("http://127.0.0.1:8000", embedded.url)],
            cwd=data,
            env=clean_environment() | variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_the_readme(shell):
    ranking, curl = blocks("README.md", "sh")
    assert "In 'yield_t_ha', the highest are V20" in shell(f"unset CROPLINE_URL\n{ranking}")
    assert '"status":"successful"' in shell(f"cd ../..\n{curl}")


@pytest.mark.parametrize("guides", [["platform", "dashboard"], ["drone-pipeline"]], ids="+".join)
def test_the_guides(shell, guides):
    for guide in guides:
        assert "null" not in shell("".join(blocks(f"docs/guides/{guide}.md", "sh")))


def test_the_large_files_page(shell):
    assert len(shell(*blocks("docs/large-files.md", "python"), ("python", "-c")).strip()) == 26


def test_the_client_page(shell):
    assert shell("".join(blocks("docs/client.md", "sh"))).count("Report: ") == 2
    for example in blocks("docs/client.md", "python"):
        assert shell(example, ("python", "-c"))


def test_the_architecture_pages_process_runs(shell):
    declaration, steps = blocks("docs/architecture.md", "python")
    printed = shell(
        f"mkdir means\ncat > means/declaration.py <<'EOF'\n{declaration}EOF\n"
        f"cat > means/steps.py <<'EOF'\n{steps}EOF\nunset CROPLINE_URL\n"
        "PYTHONPATH=$PWD CROPLINE_EXTRA_PROCESSES=means.declaration:MEANS cropline run means "
        "--dataset trial/generated_trial.csv --traits BLOCK ndvi --out out; cat out/table.csv"
    )
    assert "block,2.0" in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    link = r"""(?:\]\(|src=")(?!https?:)([^)"#\s]*)#?([^)"\s]*)[)"]"""
    for target, anchor in re.findall(link, page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
