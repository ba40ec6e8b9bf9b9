"""Generate from documents of one size and of ten times that, along each axis, and compare the costs.

    python -m tests.benchmarks.stress.generator [AXIS...]

A cost is that of the whole process, less that of generating from a document with one operation.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.speed.rig import cost_of
from tests.support.documents import NUMBER, TEXT, document, fields, operation, parameter, ref, save
from tests.support.replies import answering
from tests.support.serving import COMMAND

LIMIT = 15
ROUNDS = 3
# Smaller differences are noise, and a ratio to one of them would mean nothing.
LEAST_SECONDS, LEAST_MEGABYTES = 0.25, 10
WORDS = ("user", "group", "team", "drive", "site", "mail", "event", "order", "invoice", "task")


def list_of(schema):
    return {"type": "array", "items": schema}


def texts(count, stem="field"):
    return {f"{stem}{n}": TEXT | {"description": f"The value of {stem} {n}."} for n in range(count)}


def with_schemas(paths, schemas):
    return document(paths, components={"schemas": schemas})


def resource(name, schema, *parameters, **more):
    """A list that pages and a write, so that paging, sketches and dangers are all worked out."""
    page = answering(fields(items=list_of(schema), next_cursor=TEXT))
    return {
        f"/{name}": {
            "get": operation(f"list_{name}", parameter("cursor"), *parameters, responses=page),
            "post": operation(f"save_{name}", body=schema, responses=answering(schema), **more),
        }
    }


def resources(schemas, **others):
    """One resource for each of `schemas`."""
    paths = {}
    for number, name in enumerate(schemas):
        paths |= resource(name, ref(name), tags=[f"tag{number // 20}"])
    return with_schemas(paths, schemas | others)


def one_resource(schema, **schemas):
    return with_schemas(resource("things", schema), schemas)


def operations(count):
    paths = {}
    for n in range(count):
        name = f"{WORDS[n % 10]}/{WORDS[n // 10 % 10]}{n}"
        paths |= resource(name, fields(note=TEXT, part=ref(f"S{n // 10}")), tags=["all"])
    return with_schemas(paths, {f"S{n}": fields(**texts(10)) for n in range(count // 10)})


def entities(count, targets, **last_fields):
    """Entities that extend one base. Entity `n` links to `targets(n)`."""
    schemas = {}
    for n in range(count):
        links = {f"link{i}": list_of(ref(f"S{to}")) for i, to in enumerate(targets(n))}
        own = texts(8) | links | (last_fields if n == count - 1 else {})
        schemas[f"S{n}"] = {"allOf": [ref("Entity"), fields(**own)]}
    return resources(schemas, Entity=fields(id=TEXT))


def linked(count, **last_fields):
    """As in Microsoft Graph, where nearly every entity leads to every other."""
    choose = random.Random(1).randrange
    return entities(count, lambda n: [choose(count) for _ in range(4)], **last_fields)


def layered(count):
    choose = random.Random(1).randrange
    return entities(count, lambda n: [choose(n) for _ in range(3 if n else 0)])


def nested(levels):
    schema = TEXT
    for _ in range(levels):
        schema = fields(inner=schema, **texts(1000))
    return one_resource(schema)


def chain(count, link):
    schemas = {f"S{n + 1}": link(ref(f"S{n}"), n) for n in range(count)}
    return one_resource(fields(value=ref(f"S{count}")), S0=fields(id=TEXT), **schemas)


def alternatives(count):
    forms = {f"S{n}": fields(kind={"const": f"kind{n}"}, **texts(5)) for n in range(count)}
    union = {"oneOf": [*map(ref, forms)], "discriminator": {"propertyName": "kind"}}
    return one_resource(fields(value=union), **forms)


def subtypes(count):
    forms = {f"S{n}": {"allOf": [ref("Base"), fields(**texts(5))]} for n in range(count)}
    base = fields(kind=TEXT) | {"discriminator": {"propertyName": "kind"}}
    return resources(forms, Base=base | {"additionalProperties": False})


def enums(count):
    values = TEXT | {"enum": [f"value_{n}" for n in range(count)]}
    return one_resource(
        fields(one=ref("A"), both={"allOf": [ref("A"), ref("B")]}), A=values, B=values
    )


def properties(count):
    return one_resource(ref("Wide"), Wide=fields(*texts(count), **texts(count)))


def parameters(count):
    filters = (parameter(f"filter[{n}]", schema=NUMBER) for n in range(count))
    return document(resource("things", fields(id=TEXT), *filters))


def servers(count):
    paths = {}
    for n in range(count):
        paths |= resource(f"r{n}", fields(id=TEXT), servers=[{"url": f"https://h{n}.example"}])
    return document(paths)


def templates(count):
    paths = (f"/v1/r{n}/{{name=shelves/*}}/:id/{{path:.*}}" for n in range(count))
    return document({path: {"get": operation("read", parameter("id", "path"))} for path in paths})


def files(count):
    parts = {f"part{n}.json": fields(**texts(10, f"f{n}_")) for n in range(count)}
    whole = fields(**{f"part{n}": {"$ref": name} for n, name in enumerate(parts)})
    return one_resource(whole) | {"x-files": parts}


# Each axis, with the smaller of its two sizes.
AXES = {
    "operations": (operations, 300),
    "linked schemas": (linked, 200),
    "linked schemas with a deletion": (lambda n: linked(n, action={"enum": ["delete"]}), 200),
    "layered schemas": (layered, 200),
    "chained schemas": (lambda count: entities(count, lambda n: [n - 1] if n else []), 200),
    "inline depth": (nested, 3),
    "depth by $ref": (lambda n: chain(n, lambda inner, _: fields(inner=inner, id=TEXT)), 2000),
    "depth by allOf": (
        lambda n: chain(n, lambda s, i: {"allOf": [s, fields(**texts(1, i))]}),
        2000,
    ),
    "depth by anyOf": (lambda n: chain(n, lambda s, i: {"anyOf": [s, {"const": i}]}), 2000),
    "aliases": (lambda n: chain(n, lambda inner, _: inner), 4000),
    "alternatives": (alternatives, 1000),
    "subtypes": (subtypes, 300),
    "enum values": (enums, 20_000),
    "properties": (properties, 3000),
    "parameters": (parameters, 3000),
    "servers": (servers, 300),
    "path templates": (templates, 600),
    "files": (files, 500),
}


def cost(source):
    """The least CPU seconds and megabytes of a few runs, since noise only ever adds."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in source.pop("x-files", {}).items():
            save(Path(folder, name), content)
        spec = save(Path(folder, "api.json"), json.dumps(source))
        runs = [cost_of(*COMMAND, spec, "-o", f"{folder}/p{n}_tools") for n in range(ROUNDS)]
    return [min(figures) for figures in zip(*runs, strict=True)]


def rows(axes=AXES):
    """Yield (label, figure, limit): how many times the time, then the memory, on each axis."""
    idle = cost(document({"/a": {"get": operation()}}))
    for axis in axes:
        make, size = AXES[axis]
        costs = cost(make(size)), cost(make(size * 10))
        floors = {"time": LEAST_SECONDS, "memory": LEAST_MEGABYTES}
        for (what, floor), base, once, tenfold in zip(floors.items(), idle, *costs, strict=True):
            label = f"Generating, {axis} {size:,} to {size * 10:,}: times the {what}"
            yield label, round((tenfold - base) / max(once - base, floor), 1), LIMIT


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - AXES.keys():
        sys.exit(f"No axis is named {unknown.pop()!r}. They are: {', '.join(AXES)}.")
    missed = False
    for label, figure, limit in rows(sys.argv[1:] or AXES):
        missed |= figure > limit
        print(f"{label:<76}{figure:>7}{limit:>5}{'  MISSED' * (figure > limit)}", flush=True)
    sys.exit(missed)
