import os
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings

from cropline.runtime import claim_interpreter, prepare_numerics

# The same threads, compiled-code cache and quick imports as a worker has.
claim_interpreter()
prepare_numerics()

from tests.support.deployments import ROOT, Deployment  # noqa: E402
from tests.support.servers import Servers, missing_servers  # noqa: E402

pytest_plugins = [
    f"tests.support.fixtures.{name}"
    for name in ("canopy", "growth", "phenology", "service", "tables")
]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

SHARED_SETTINGS = {"webhook_networks": "127.0.0.1/32", "log_level": "info"}


def need(found, reason):
    """Skip on a machine that lacks something. CI must have everything."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def reference_data():
    folder = Path(os.environ.get("CROPLINE_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
    need(folder.is_dir(), "no reference data: set CROPLINE_REFERENCE_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def servers():
    missing = missing_servers()
    need(not missing, f"not installed: {', '.join(missing)} (see docs/development.md)")
    with Servers() as running:
        yield running


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("embedded"), **SHARED_SETTINGS) as deployment:
        yield deployment


@pytest.fixture(scope="session")
def production(tmp_path_factory, servers):
    with Deployment(
        tmp_path_factory.mktemp("production"), servers, **SHARED_SETTINGS
    ) as deployment:
        yield deployment


@pytest.fixture(scope="session", params=["embedded", "production"])
def service(request):
    """Each deployment in turn. They are shared, so a test must not stop their processes."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["embedded", "production"])
def deploy(request, tmp_path):
    """Makes a deployment of the test's own, with other settings, of each kind in turn."""
    on = request.getfixturevalue("servers") if request.param == "production" else None
    return partial(Deployment, tmp_path, on)
