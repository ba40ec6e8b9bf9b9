"""The rules that every generated tool must follow, checked independently of the generator."""

import json
import re
import subprocess
import sys

import jsonschema
import jsonschema_rs
import regress

FORBIDDEN = {"$schema", "example", "nullable", "discriminator", "xml", "externalDocs", "readOnly"}
KNOWN = set(jsonschema.Draft202012Validator.VALIDATORS) | {
    *("$defs", "description", "default", "deprecated", "contentEncoding")
}


def subschemas(schema):
    yield schema
    for key in ("properties", "$defs"):
        for part in schema.get(key, {}).values():
            yield from subschemas(part)
    for part in [*schema.get("anyOf", ()), *schema.get("allOf", ())]:
        yield from subschemas(part)
    for key in ("items", "additionalProperties", "not"):
        if isinstance(schema.get(key), dict):
            yield from subschemas(schema[key])


def faults_of(tool):
    schema = json.loads(json.dumps(tool.input_schema, allow_nan=False))
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,51}", tool.name):
        yield "illegal name"
    if not tool.description:
        yield "no description"
    if not jsonschema_rs.meta.is_valid(schema):
        yield "not JSON Schema 2020-12"
    if schema.get("type") != "object" or schema.get("additionalProperties") is not False:
        yield "root is not a closed object"
    if schema.keys() & {"anyOf", "oneOf", "allOf", "not", "enum", "$ref"}:
        yield "root combinator"
    if not set(schema.get("required", ())) <= schema["properties"].keys():
        yield "requires an argument that it lacks"
    declared = tool.declaration
    given = [(name, declared.param(name)) for name in [*schema["properties"], *declared.pinned]]
    filled = {param.name or name for name, param in given if param.location == "path"}
    if missing := set(re.findall(r"\{([^{}]+)\}", "?".join(declared.target))) - filled:
        yield f"no argument for {missing}"
    for name in schema["properties"]:
        if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name):
            yield f"illegal argument name {name!r}"
    referenced = set()
    for node in subschemas(schema):
        if odd := (node.keys() & FORBIDDEN) | (node.keys() - KNOWN):
            yield f"keywords {sorted(odd)}"
        if "array" in node.get("type", "") and "items" not in node:
            yield "array without items"
        if "pattern" in node:
            regress.Regex(node["pattern"], "u")
        if "$ref" in node:
            referenced.add(node["$ref"].removeprefix("#/$defs/"))
    if referenced != schema.get("$defs", {}).keys():
        yield "$ref and $defs disagree"
    jsonschema_rs.Draft202012Validator(schema, offline=True)


def ruff_complaints(folder, *options):
    """What `ruff check` and `ruff format --check` say about a package. Empty when it is clean."""
    complaints = ""
    for command in (["check", "--output-format=concise"], ["format", "--diff"]):
        arguments = [sys.executable, "-m", "ruff", *command, "--isolated", "--no-cache", *options]
        done = subprocess.run(
            [*arguments, str(folder)], capture_output=True, text=True, check=False
        )
        complaints += done.stdout + done.stderr if done.returncode else ""
    return complaints
