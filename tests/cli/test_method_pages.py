"""A method's page opens with a question and a picture, and its example prints what it shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cropline_cli.examples import canopy, drone, growth, phenology, trial
from tests.support.deployments import ROOT, clean_environment

PAGES = sorted((ROOT / "docs" / "methods").glob("*.md"))
# The folders of `cropline-demo/data`.
EXAMPLES = {
    "trial": trial,
    "flights": drone,
    "canopy": canopy,
    "biomass": growth,
    "phenology": phenology,
}
PROGRAMS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


@pytest.fixture(scope="module")
def demo_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    for name, example in EXAMPLES.items():
        example.write_example(folder / name)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_opens_with_its_question_a_picture_and_an_example(page):
    opening, first_section = page.read_text("utf-8").split("\n## ")[:2]
    assert "?" in opening.split("\n\n")[1]
    assert re.search(r"^!\[.+\]\(\.\./images/", opening, re.M)
    assert first_section.startswith("Example\n")
    assert "```sh\n" in first_section and "```text\n" in first_section


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_commands_print_what_it_shows(page, demo_data, embedded, tmp_path):
    """Every block of shell or Python runs in turn. A block of text after one is its output."""
    for name in EXAMPLES:
        (tmp_path / name).symlink_to(demo_data / name)
    key = embedded.new_tenant()
    environment = clean_environment() | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "URL": embedded.url,
        "KEY": key,
        "CROPLINE_URL": embedded.url,
        "CROPLINE_API_KEY": key,
    }
    examples = re.findall(
        r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?",
        page.read_text("utf-8"),
        re.S | re.M,
    )
    assert any(shown for _, _, shown in examples)
    for language, code, shown in examples:
        done = subprocess.run(
            [*PROGRAMS[language], code],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert " ".join(shown.split()) in " ".join(done.stdout.split())
