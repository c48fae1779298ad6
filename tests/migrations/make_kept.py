"""Have a release write a database and objects, for the tests of later migrations.

Run it with that release's source and tests first on the path, and name the folder to write to.
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import obstore

from tests.support.calls import status, submit, summary, upload, upload_images
from tests.support.deployments import Deployment, kill
from tests.support.servers import Servers, program, wait_until


def fill(service):
    http = service.http
    dataset, images = upload(http), upload_images(http, "a.png", "june/b.png")
    done = submit(http, dataset=dataset, images=images, shards=2, envelope={"labels": ["kept"]})
    chained = submit(http, other={"href": f"/jobs/{done}/results/table"})
    summary(http, chained)
    paths = [f"/datasets/{dataset}/content", f"/datasets/{dataset}/content?f=csv"]
    paths += [f"/jobs/{done}/results/{name}" for name in ("table", "summary", "provenance")]
    texts = {path: http.get(path).text for path in paths}
    halfway = submit(http, shards=8, seconds=0.5)
    wait_until(lambda: status(http, halfway)["progress"] > 25)
    for process in service.processes:
        kill(process)
    ids = {"dataset": dataset, "images": images, "done": done, "chained": chained}
    return ids | {"halfway": halfway, "texts": texts}


def dump(service):
    if not service.servers:
        return "\n".join(sqlite3.connect(service.folder / "data" / "cropline.db").iterdump())
    url = service.environment["CROPLINE_DATABASE_URL"]
    text = subprocess.check_output([program("pg_dump"), "--inserts", "--no-owner", url], text=True)
    return "\n".join(line for line in text.splitlines() if not line.startswith(("--", "\\")))


def keep(service, path):
    with service, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("expected.json", json.dumps(fill(service) | {"key": service.key}))
        archive.writestr("database.sql", dump(service))
        for key in service.stored_keys():
            content = bytes(obstore.get(service.storage._store, key).bytes())
            archive.writestr(f"objects/{key}", content)


if __name__ == "__main__":
    with Servers() as servers:
        for name, on in (("embedded", None), ("production", servers)):
            with tempfile.TemporaryDirectory() as folder:
                keep(Deployment(folder, on), Path(sys.argv[1], f"{name}.zip"))
