"""What each model provider accepts, and how a model would write a call against it.

The rules restate the providers' documentation, apart from the code that makes the shapes. Their
SDKs' own types are asked too.
"""

import json
import re
from functools import cache

import jsonschema_rs
import regress

from tests.support.schema_rules import subschemas
from toolnexus_runtime.errors import ArgumentError
from toolnexus_runtime.schemas.aliases import all_aliases

TOOL_NAME = r"[A-Za-z_][A-Za-z0-9_-]{0,63}"
TYPED_KEYWORDS = {
    *("type", "description", "enum", "format", "pattern", "properties", "required", "items"),
    *("minimum", "maximum", "minItems", "maxItems"),
}
PLACEHOLDERS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


def schema_in(shaped):
    inner = shaped.get("function", shaped)
    found = (inner[key] for key in ("parameters", "input_schema", "inputSchema") if key in inner)
    return next(found, {"type": "object", "properties": {}})


def shape_faults(shaped, shape):
    """`shape` is one of the providers' shapes, or "portable" for an entry of that MCP listing."""
    shaped = json.loads(json.dumps(shaped, allow_nan=False))
    schema, named = schema_in(shaped), shaped.get("function", shaped)
    if not re.fullmatch(TOOL_NAME, named["name"]):
        yield "illegal name"
    if len(named["description"]) > 1024:
        yield "description too long"
    if not jsonschema_rs.meta.is_valid(schema) or "2020-12" not in schema.get("$schema", "2020-12"):
        yield "not JSON Schema 2020-12"
    if schema.get("type") != "object" or "properties" not in schema:
        yield "root is not an object"
    if schema.keys() & {"anyOf", "oneOf", "allOf", "not", "enum", "$ref"}:
        yield "root combinator"
    if not all(re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name) for name in schema["properties"]):
        yield "illegal argument name"
    for node in subschemas(schema):
        if "array" in node.get("type", "") and "items" not in node:
            yield "array without items"
    if shape.endswith("strict"):
        yield from strict_faults(schema)
    if shape in ("gemini", "portable"):
        yield from gemini_faults(schema)
    if shape == "gemini" and shaped.get("parameters", {}).get("properties") == {}:
        yield "empty parameters"
    try:
        sdk_check(shape)(shaped)
    except ValueError as error:
        yield f"the SDK refuses it: {error}"


def gemini_faults(schema):
    for node in subschemas(schema):
        if odd := node.keys() - TYPED_KEYWORDS - {"default", "minLength", "maxLength"}:
            yield f"keywords {sorted(odd)}"
        if node.get("type") not in {*PLACEHOLDERS, "object"}:
            yield "not one type"
        if node is not schema and (node.get("type") == "object") != bool(node.get("properties")):
            yield "object without properties"
        if not all(isinstance(choice, str) and choice for choice in node.get("enum", ())):
            yield "enum of other than text"
        if node.get("format", "date-time") != "date-time":
            yield "unknown format"
        if not set(node.get("required", ())) <= set(node.get("properties", ())):
            yield "requires a property that it lacks"
        if not all(re.fullmatch(r"(?a)(?!\d)\w{1,64}", key) for key in node.get("properties", ())):
            yield "illegal property name"
        if "pattern" in node:
            regress.Regex(node["pattern"], "u")


def strict_faults(schema):
    nodes = list(subschemas(schema))
    for node in nodes:
        if odd := node.keys() - TYPED_KEYWORDS - {"anyOf", "additionalProperties"}:
            yield f"keywords {sorted(odd)}"
        if ("type" in node) == ("anyOf" in node):
            yield "no type"
        if "object" in node.get("type", ""):
            if node.get("additionalProperties") is not False:
                yield "open object"
            if node.get("required") != list(node["properties"]):
                yield "optional property"
        if re.search(r"\(\?<?[=!]", node.get("pattern", "")):
            yield "lookaround"
    names = [name for node in nodes for name in node.get("properties", ())]
    choices = [choice for node in nodes for choice in node.get("enum", ())]
    if len(names) > 5000 or len(choices) > 1000 or sum(map(len, names + choices)) > 120_000:
        yield "too large"
    if levels(schema) > 10:
        yield "too deep"


def levels(node):
    if "anyOf" in node:
        return max(map(levels, node["anyOf"]))
    inner = [node["items"]] if "items" in node else node.get("properties", {}).values()
    return 1 + max(map(levels, inner)) if inner else 0


@cache
def sdk_check(shape):
    from pydantic import TypeAdapter

    if shape in ("gemini", "portable"):
        from google.genai.types import FunctionDeclaration, Schema

        if shape == "portable":
            return lambda listed: Schema.model_validate(listed["inputSchema"])
        return FunctionDeclaration.model_validate
    if shape == "anthropic":
        from anthropic.types import ToolParam as Type
    elif "responses" in shape:
        from openai.types.responses import FunctionToolParam as Type
    else:
        from openai.types.chat import ChatCompletionFunctionToolParam as Type
    adapter = TypeAdapter(Type)

    def check(shaped):
        if unknown := shaped.keys() - adapter.validate_python(shaped).keys():
            raise ValueError(f"unknown fields {sorted(unknown)}")

    return check


class Unwritable(Exception):
    pass


def written_against(schema, arguments, tool):
    """`arguments` as a model that keeps to a typed or strict `schema` has to write them."""
    aliases = all_aliases(tool.offered_schema)

    def write(value, node):
        """What can be written in `node`, and the rest of an object."""
        for branch in node.get("anyOf", [node]):
            if isinstance(value, dict) and "properties" in branch:
                return members(value, branch)
            if isinstance(value, list) and "items" in branch:
                items = [write(item, branch["items"]) for item in value]
                if not any(rest for _, rest in items):
                    return [item for item, _ in items], {}
        is_text = f"A JSON {'array' if isinstance(value, list) else 'object'}, written as text"
        if isinstance(value, dict | list) and is_text in node.get("description", ""):
            return json.dumps(value), {}
        if isinstance(value, dict | list) or not jsonschema_rs.is_valid(node, value):
            raise Unwritable
        return value, {}

    def members(value, node):
        written, rest = {}, {}
        for name, item in value.items():
            key = name if name in node["properties"] else aliases.get(name)
            try:
                if item is None or key not in node["properties"]:
                    raise Unwritable
                written[key], inner = write(item, node["properties"][key])
                rest |= {name: inner} if inner else {}
            except Unwritable:
                rest[name] = item
        for key in set(node.get("required", ())) - written.keys():
            written[key] = placeholder(node["properties"][key])
        return written, rest

    written, rest = members(arguments, schema)
    if rest:
        keys = [key for key in schema["properties"] if "more_arguments" in key]
        if not keys:
            raise Unwritable(f"no place for {json.dumps(rest)}")
        written[keys[-1]] = json.dumps(rest)
    return written


def placeholder(node):
    branch = node.get("anyOf", [node])[-1]
    if "null" in branch["type"]:
        return None
    if "properties" in branch:
        return {
            name: placeholder(branch["properties"][name]) for name in branch.get("required", ())
        }
    return branch.get("enum", [PLACEHOLDERS[branch["type"]]])[0]


def round_trip_faults(catalog, tool, shaped, arguments):
    """Valid `arguments` must come back as they were, by way of the shape and without it."""
    name = shaped.get("function", shaped)["name"]

    def arriving(given):
        route = catalog.route(name, given)
        route.arguments.pop(tool.pages_argument, None)
        return catalog.registry[route.name].accept(route.arguments)

    meant = tool.accept(arguments)
    try:
        for given in (arguments, written_against(schema_in(shaped), meant, tool)):
            if (arrived := arriving(given)) != meant:
                changed = [key for key in meant | arrived if meant.get(key) != arrived.get(key)]
                yield f"arguments change on the way back: {changed}"
    except (Unwritable, ArgumentError) as error:
        yield f"arguments do not come back: {error}"
