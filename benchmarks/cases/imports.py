"""import-files from a server on loopback, beside curl."""

import random
import subprocess
from contextlib import ExitStack
from functools import partial

from benchmarks.case import Case, Rival
from tests.support.downloads import https_server, make_certificate
from tests.support.probe import PNG

# The number of files, and the megabytes of each.
FILES = {"small": (2, 1), "usual": (4, 25), "other": (100, 1), "large": (4, 250)}


def with_curl(links, certificate, folder):
    paths = [folder / f"{number}.download" for number in range(len(links))]
    pairs = [word for link, path in zip(links, paths, strict=True) for word in (link, "-o", path)]
    subprocess.run(["curl", "-sf", "--noproxy", "*", "--cacert", certificate, *pairs], check=True)
    subprocess.run(["sha256sum", *paths], check=True, capture_output=True)


def import_files(folder, size):
    count, megabytes = FILES[size]
    certificate, servers = make_certificate(folder), ExitStack()
    serve = servers.enter_context(https_server(certificate))
    content = PNG + random.Random(3).randbytes(10**6) * megabytes
    links = [serve(f"/{number}.png", content) for number in range(count)]
    return Case(
        f"{count} files of {megabytes} MB",
        {"links": links},
        Rival("curl and sha256sum", partial(with_curl, links, certificate, folder)),
        compared=("table", "images"),
        environment={"SSL_CERT_FILE": str(certificate), "CROPLINE_IMPORT_NETWORKS": "127.0.0.1/32"},
        servers=servers,
    )


CASES = {"import-files": import_files}
