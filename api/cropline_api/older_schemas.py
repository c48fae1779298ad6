"""JSON Schemas in the older dialect that OpenAPI 3.0 and OGC API - Processes 1.0 take."""

from typing import Any

from cropline.processes.sources import PlotsInput, TableInput

Schema = dict[str, Any]

OPENAPI_PATH = "/openapi-3.0.json"
SHARED = {"FileInput": TableInput, "FileInputs": PlotsInput}
EXTENSION = "x-cropline-"


def older_schema(schema: Schema) -> Schema:
    schema = {key: value for key, value in schema.items() if not key.startswith(EXTENSION)}
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "examples" in schema:
        schema["example"] = schema.pop("examples")[0]
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if exclusive in schema:
            schema[bound], schema[exclusive] = schema[exclusive], True
    # The dialect cannot say what names an object's members may have.
    schema.pop("propertyNames", None)
    if by_pattern := schema.pop("patternProperties", None):
        schema["additionalProperties"] = {"anyOf": list(by_pattern.values())}
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = older_schema(schema[key])
    if "properties" in schema:
        schema["properties"] = {k: older_schema(v) for k, v in schema["properties"].items()}
    for key in ("anyOf", "oneOf"):
        if key in schema:
            schema[key] = [older_schema(form) for form in schema[key]]
    if {"type": "null"} in schema.get("anyOf", ()):
        first, *others = (form for form in schema.pop("anyOf") if form != {"type": "null"})
        return ({"anyOf": [_nullable(first), *others]} if others else _nullable(first)) | schema
    return schema


def input_schema(schema: Schema, base_url: str) -> Schema:
    """For a process description, where only a reference may carry members of our own."""
    forms = (schema, *schema.get("anyOf", ()))
    ours = {key: v for form in forms for key, v in form.items() if key.startswith(EXTENSION)}
    if f"{EXTENSION}input" not in ours:
        return older_schema(schema)
    converted = older_schema(schema)
    takes_several = any(form["type"] == "array" for form in converted["oneOf"])
    name = "FileInputs" if takes_several else "FileInput"
    return {"$ref": f"{base_url}{OPENAPI_PATH}#/components/schemas/{name}", **converted, **ours}


def older_openapi(document: Schema) -> Schema:
    named = document["components"]["schemas"]
    named = named | {name: kind.__get_pydantic_json_schema__() for name, kind in SHARED.items()}
    components = document["components"] | {
        "schemas": {name: older_schema(schema) for name, schema in named.items()}
    }
    paths = _with_older_schemas(document["paths"])
    return document | {"openapi": "3.0.3", "paths": paths, "components": components}


def _with_older_schemas(node: Any) -> Any:
    if isinstance(node, list):
        return [_with_older_schemas(item) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        key: older_schema(value) if key == "schema" else _with_older_schemas(value)
        for key, value in node.items()
    }


def _nullable(schema: Schema) -> Schema:
    """The dialect has no type null, only a mark beside another type."""
    for key in ("anyOf", "oneOf"):
        if key in schema:
            return schema | {key: [_nullable(schema[key][0]), *schema[key][1:]]}
    if "$ref" in schema:
        return {"anyOf": [schema, {"type": "string", "nullable": True, "enum": [None]}]}
    if "enum" in schema:
        schema = schema | {"enum": [*schema["enum"], None]}
    return schema | {"nullable": True}
