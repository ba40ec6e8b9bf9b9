"""Small OpenAPI documents, and the packages that they become."""

import asyncio
import itertools
import json
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from tests.support.schema_rules import faults_of
from toolnexus_gen import Report, generate
from toolnexus_gen.cli import main
from toolnexus_gen.cli.packages import load_registry
from toolnexus_runtime import Registry, ToolContext

TEXT = {"type": "string"}
NUMBER = {"type": "integer"}

_fresh = itertools.count()


def document(paths, version="3.0.3", **more):
    head = {"openapi": version, "info": {"title": "Shop", "version": "1"}}
    return head | {"servers": [{"url": "https://shop.example"}], "paths": paths} | more


def operation(name=None, *parameters, body=None, media="application/json", **more):
    fields = {"responses": {"200": {"description": "Done."}}}
    fields |= {"operationId": name} if name else {}
    fields |= {"parameters": list(parameters)} if parameters else {}
    if body is not None:
        fields["requestBody"] = {"required": True, "content": {media: {"schema": body}}}
    return fields | more


def parameter(name, where="query", schema=TEXT, **more):
    return {"name": name, "in": where, "schema": schema, "required": where == "path"} | more


def fields(*required, **properties):
    schema = {"type": "object", "properties": properties}
    return schema | {"required": list(required)} if required else schema


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def save(path, data):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    content = json.dumps(data) if isinstance(data, dict | list) else data
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir() if file.is_file()}


def run(*arguments, stdin=None):
    """The command line, in this process."""
    return CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)


@dataclass
class Package:
    report: Report
    registry: Registry

    @property
    def tool(self):
        (only,) = self.registry
        return only

    @property
    def properties(self):
        return self.tool.input_schema["properties"]

    @property
    def warnings(self):
        return [warning.kind for warning in self.report.warnings]

    def call(self, arguments=None, name=None):
        return asyncio.run(self.registry.call(name or self.tool.name, arguments))

    def request(self, arguments=None, name=None):
        """The text of the request that a call would send."""
        tool = self.registry[name] if name else self.tool
        return tool.preview(tool.accept(arguments or {}), ToolContext())


def build(source, **options):
    """Generate a document, or the file at a path, as `shop_tools` under the current folder."""
    folder = Path(f"build{next(_fresh)}")
    spec = save(folder / "api.json", source) if isinstance(source, dict) else source
    report = generate(spec, folder / "shop_tools", **options)
    registry = load_registry([str(report.output)])
    assert [fault for tool in registry for fault in faults_of(tool)] == []
    return Package(report, registry)
