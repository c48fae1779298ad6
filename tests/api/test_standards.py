"""Other people's clients, and the conformance classes that the service claims."""

import subprocess
import sys

import jsonschema_rs
import openapi_spec_validator
from openapi_schema_validator import OAS30Validator
from owslib.ogcapi.processes import Processes

from cropline.processes.registry import processes
from cropline.version import VERSION
from cropline_api.older_schemas import older_schema
from tests.support.calls import execute, problem, summary

RELATION = "http://www.opengis.net/def/rel/ogc/1.0/"
# The members that schema.yaml of OGC API - Processes 1.0 allows, beside those that hold schemas.
OGC_MEMBERS = {
    *("title", "description", "format", "default", "example", "enum", "required", "nullable"),
    *("multipleOf", "maximum", "minimum", "maxLength", "minLength", "pattern", "maxItems"),
    *("minItems", "uniqueItems", "maxProperties", "minProperties", "contentMediaType"),
}
OGC_TYPES = ("array", "boolean", "integer", "number", "object", "string")


def forbidden_by_ogc(schema):
    found = []
    for key, value in schema.items():
        if key in ("anyOf", "oneOf", "allOf", "properties"):
            for inner in value.values() if key == "properties" else value:
                found += forbidden_by_ogc(inner)
        elif key in ("items", "additionalProperties"):
            found += [] if isinstance(value, bool) else forbidden_by_ogc(value)
        elif key in ("exclusiveMinimum", "exclusiveMaximum"):
            found += [] if isinstance(value, bool) else [key]
        elif key not in OGC_MEMBERS and not (key == "type" and value in OGC_TYPES):
            found.append(key)
    return found


def test_owslib_lists_describes_and_executes(service, key, http):
    client = Processes(service.url, headers={"Authorization": f"Bearer {key}"})
    assert "/processes/echo/execution" in client.api()["paths"]
    assert {"echo", "local-biplot"} <= {process["id"] for process in client.processes()}
    assert client.process("echo")["inputs"]["message"]["schema"]["type"] == "string"
    job = client.execute(
        "echo", {"message": "hi"}, {"table": {"transmissionMode": "reference"}}, async_=True
    )
    assert client.response_headers["Preference-Applied"] == "respond-async"
    assert summary(http, job["jobID"])["message"] == "hi"


def test_core_discovery_and_exceptions(embedded):
    http = embedded.http
    links = {link["rel"]: link["href"] for link in http.get("/").json()["links"]}
    assert {"service-desc", RELATION + "conformance", RELATION + "processes"} <= links.keys()
    assert all(http.get(href, follow_redirects=True).is_success for href in links.values())
    claimed = [name.rpartition("/")[2] for name in http.get("/conformance").json()["conformsTo"]]
    assert claimed == ["core", "ogc-process-description", "json", "dismiss"]
    first = http.get("/processes?limit=1").json()
    assert len(first["processes"]) == 1 and first["links"][-1]["rel"] == "next"
    assert problem(http.get("/processes/none"), 404)["type"].endswith("/no-such-process")
    for response in (http.get("/jobs/x"), http.get("/jobs/x/results"), http.delete("/jobs/x")):
        assert problem(response, 404)["type"].endswith("/no-such-job")
    problem(http.get("/nowhere"), 404, "/docs")
    assert http.delete(execute(http, "echo").headers["location"]).json()["status"] == "dismissed"


def test_every_process_is_described_in_full(embedded):
    for listed in embedded.http.get("/processes").json()["processes"]:
        described = embedded.http.get(listed["links"][0]["href"]).json()
        assert described["version"] == VERSION
        assert described["jobControlOptions"] == ["async-execute", "dismiss"]
        assert {"summary", "table", "report", "provenance"} <= described["outputs"].keys()
        for name, given in described["inputs"].items():
            assert "$ref" in given["schema"] or not forbidden_by_ogc(given["schema"]), name
            assert given["description"] or listed["id"] == "probe", (listed["id"], name)
        assert not any(forbidden_by_ogc(made["schema"]) for made in described["outputs"].values())


def test_each_openapi_link_says_the_version_of_its_document(embedded):
    links = [
        link for link in embedded.http.get("/").json()["links"] if link["rel"] == "service-desc"
    ]
    documents = {link["type"][-3:]: embedded.http.get(link["href"]).json() for link in links}
    assert {version: d["openapi"][:3] for version, d in documents.items()} == {
        "3.0": "3.0",
        "3.1": "3.1",
    }
    for document in documents.values():
        openapi_spec_validator.validate(document)
    inputs = embedded.http.get("/processes/plot-traits").json()["inputs"]
    for name, takes_a_list in (("plots", True), ("images", False)):
        address, _, target = inputs[name]["schema"]["$ref"].partition("#/components/schemas/")
        schema = embedded.http.get(address).json()["components"]["schemas"][target]
        assert not forbidden_by_ogc(schema) and OAS30Validator(schema).is_valid({"href": "/jobs"})
        assert OAS30Validator(schema).is_valid(["an id"]) == takes_a_list


def test_the_older_schemas_allow_the_same_values():
    values = [None, True, -1, 0, 0.5, 1, 2, 100, "", "auto", "a", [], ["a"], [1, 2], [[1, 2]], {}]
    for process in processes().values():
        for name, schema in process.schema["properties"].items():
            older, newer = OAS30Validator(older_schema(schema)), jsonschema_rs.validator_for(schema)
            for value in (*values, process.example.get(name), schema.get("default")):
                assert older.is_valid(value) == newer.is_valid(value), (process.id, name, value)


def test_schemathesis_finds_no_server_error(service, key, tmp_path):
    # Generated subscribers and links would send the service to other hosts, and probes misbehave.
    (tmp_path / "hooks.py").write_text(
        "import schemathesis\n"
        "schemathesis.serializer.alias('application/offset+octet-stream', "
        "'application/octet-stream')\n@schemathesis.hook\n"
        "def before_call(context, case, kwargs):\n"
        "    if isinstance(case.body, dict):\n"
        "        case.body.pop('subscriber', None)\n"
    )
    run = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"),
            *("--header", f"Authorization: Bearer {key}", "--exclude-path-regex", "probe|import"),
            *("--checks", "not_a_server_error,response_schema_conformance"),
            *("--phases", "examples,fuzzing", "--max-examples", "8", "--seed", "1"),
            *("--suppress-health-check", "all", "--generation-database", "none"),
        ],
        cwd=tmp_path,
        env=service.environment | {"SCHEMATHESIS_HOOKS": "hooks"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr[-2000:]
