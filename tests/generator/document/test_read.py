import codecs
import json

import pytest

from tests.support.documents import build, contents, document, operation, run, save
from tests.support.upstream import Reply

CLEAN = """\
openapi: 3.0.3
info: {title: Shop, version: "1"}
servers:
  - url: https://shop.example
paths:
  /orders:
    get:
      operationId: listOrders
      description: |
        Aufträge auflisten.
        Zweite Zeile.
      parameters:
        - {name: country, in: query, schema: {type: string, enum: ["NO", "on", "16:9", "2024-01-02"]}}
        - {name: shipped, in: query, schema: {type: string, enum: ["NO", "on", "16:9", "2024-01-02"]}}
      responses:
        "200": {description: Done.}
"""
WITH_ANCHORS = CLEAN.replace("- {name: country", "- &first {name: country").replace(
    CLEAN.splitlines()[-3], "        - {<<: *first, name: shipped}"
)
SAVED = {
    "bom": codecs.BOM_UTF8 + CLEAN.encode(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16-be": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "unquoted": CLEAN.replace('"', ""),
    "anchors": WITH_ANCHORS,
    "markers": f"# A comment\n---\n{CLEAN}---\n",
    "no-final-newline": CLEAN.rstrip(),
    "short-version": CLEAN.replace("3.0.3", "3.0"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_gives_the_same_package(content):
    clean = build(save("clean.yaml", CLEAN))
    saved = build(save("saved.json", content))
    assert contents(saved.report.output) == contents(clean.report.output)
    assert saved.warnings == []
    assert saved.properties["shipped"]["enum"] == ["NO", "on", "16:9", "2024-01-02"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_is_read_under_any_name(encoding):
    source = document({"/a": {"get": operation("read", summary="Größe")}})
    text = json.dumps(source, indent="\t", ensure_ascii=False)
    assert build(save("api.yaml", text.encode(encoding))).tool.description == "Größe"


def test_swagger_may_give_its_version_as_a_number():
    text = "swagger: 2.0\ninfo: {title: T, version: 1}\npaths: {/a: {get: {responses: {200: {}}}}}"
    assert build(save("api.yaml", text)).registry.names() == ["get_a"]


def test_a_duplicate_key_warns_and_the_last_counts():
    package = build(save("api.yaml", CLEAN + "      operationId: second\n"))
    assert package.registry.names() == ["second"]
    assert package.warnings == ["Duplicate key; the last one is used"]


def test_a_document_comes_from_stdin():
    assert run("-", stdin=CLEAN).exit_code == 0
    assert "list_orders" in run("list", "shop_tools").stdout


def test_a_document_from_a_url_takes_its_server_from_there(upstream, monkeypatch):
    monkeypatch.setenv("DOCS_TOKEN", "s3cret")
    upstream.reply = Reply(body=CLEAN.replace("https://shop.example", "/v2"))
    package = build(f"{upstream.url}/docs/api.yaml", spec_headers=["X-Token: ${DOCS_TOKEN}"])
    assert upstream.last.headers["X-Token"] == "s3cret"
    assert package.request() == f"GET {upstream.url}/v2/orders"
    assert not any(b"s3cret" in data for data in contents(package.report.output).values())


LEVELS = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]" for n in range(1, 12)]
LOOP = {name: {"$ref": f"#/components/schemas/{to}"} for name, to in ("AB", "BA")}
UNUSABLE = {
    "broken-yaml": ("openapi: 3.0.3\npaths: [a\nb: c\n", "line 3"),
    "broken-json": ('{"openapi": "3.0.3",\n}', "line 2"),
    "html": ("<!DOCTYPE html><html></html>", "HTML"),
    "postman": ({"info": {"_postman_id": "1"}, "item": []}, "Postman collection"),
    "asyncapi": ({"asyncapi": "3.0.0"}, "AsyncAPI"),
    "empty": ("", "is empty"),
    "prose": ("Just a note.", "not an OpenAPI document"),
    "version": ({"openapi": "4.0.0"}, "version 4.0.0"),
    "latin-1": (CLEAN.encode("latin-1"), "line 10 is not UTF-8"),
    "alias-bomb": ("\n".join([CLEAN, "l0: &l0 ha", *LEVELS]), "aliases expand"),
    "deep-json": ("[" * 200_000, "--max-depth"),
    "deep-flow": ("a: " + "[" * 200_000, "nesting depth"),
    "deep-block": ("- " * 50_000 + "a", "--max-depth"),
    "ref-loop": (
        document({"/a": {"post": operation(body=LOOP["A"])}}, components={"schemas": LOOP}),
        "$ref loop",
    ),
}


@pytest.mark.parametrize(("content", "cause"), UNUSABLE.values(), ids=UNUSABLE)
def test_unusable_input_gets_one_message_and_keeps_the_earlier_package(content, cause):
    run(save("good.yaml", CLEAN))
    before = contents("shop_tools")
    result = run(save("bad.yaml", content), "-o", "shop_tools")
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: bad.yaml") and cause in result.stderr
    assert len(result.stderr.splitlines()) <= 2
    assert contents("shop_tools") == before


def test_a_missing_file_is_named():
    result = run("absent.yaml")
    assert result.exit_code == 1
    assert result.stderr == "Error: absent.yaml cannot be read: No such file or directory.\n"


def test_a_url_that_wants_a_credential_says_how_to_give_it(upstream):
    upstream.reply = Reply(401)
    assert "HTTP 401. Pass its credential with --spec-header" in run(upstream.url).stderr


def test_the_size_limit_is_named():
    result = run(save("api.yaml", CLEAN), "--max-document-bytes", 100)
    assert result.exit_code == 1 and "100 bytes (--max-document-bytes)" in result.stderr
