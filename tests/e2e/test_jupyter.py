"""Jupyter Server's own document, which has no operation ids and no security scheme."""

import base64

import pytest
from mcp import Client, StdioServerParameters

from tests.e2e.user import json_from, toolnexus_gen
from tests.support.serving import COMMAND

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def package(jupyter, tmp_path_factory):
    folder = tmp_path_factory.mktemp("jupyter")
    (folder / "spec.yaml").write_bytes(jupyter.fetch("/api/spec.yaml"))
    header = "Authorization: token ${JUPYTER_TOKEN}"
    options = ["--base-url", jupyter.url, "--header", header, "--confirm", "none"]
    toolnexus_gen(folder / "spec.yaml", "-o", folder / "jupyter_tools", *options)
    return folder / "jupyter_tools"


def connected(package, **variables):
    arguments = [*COMMAND[1:], "serve", str(package), "--stdio"]
    env = variables | {"XDG_STATE_HOME": str(package.parent)}
    return Client(StdioServerParameters(command=COMMAND[0], args=arguments, env=env))


async def test_files_are_written_read_renamed_and_deleted(jupyter, package):
    async with connected(package, JUPYTER_TOKEN=jupyter.token) as client:

        async def contents(method, path, **arguments):
            return await json_from(client, f"{method}_api_contents_path", path=path, **arguments)

        await contents("put", "work", body={"type": "directory"})
        data = base64.b64encode(b"\x00\xff").decode()
        await contents(
            "put", "work/a.bin", body={"type": "file", "format": "base64", "content": data}
        )
        await contents(
            "put", "work/é 1.txt", body={"type": "file", "format": "text", "content": "é"}
        )
        assert (await contents("get", "work/é 1.txt", content=1))["content"] == "é"

        await contents("patch", "work/é 1.txt", body={"path": "work/b.txt"})
        notebook = await contents("post", "work", type="notebook")
        files = {file.name: file.read_bytes() for file in (jupyter.folder / "work").glob("[a-z]*")}
        assert files == {"a.bin": b"\x00\xff", "b.txt": "é".encode()}

        deleted = await client.call_tool("delete_api_contents_path", {"path": "work/a.bin"})
        assert not deleted.is_error and deleted.content[0].text
        listed = [entry["name"] for entry in (await contents("get", "work"))["content"]]
        assert sorted(listed) == [notebook["name"], "b.txt"]


async def test_without_the_token_the_refusal_names_its_variable(jupyter, package):
    async with connected(package) as client:
        result = await client.call_tool("get_api_status", {})
    assert result.content[0].text.startswith("HTTP 403: ")
    assert result.content[0].text.endswith("Set JUPYTER_TOKEN.")
    assert not any(jupyter.token in file.read_text() for file in package.glob("*.*"))
