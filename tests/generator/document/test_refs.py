import json
from pathlib import Path

import pytest

from tests.support.documents import NUMBER, TEXT, build, document, fields, operation, ref, save
from tests.support.upstream import Reply, Upstream
from toolnexus_gen import GenerationError

ANYTHING = {"type": ["string", "number", "boolean", "object", "array", "null"], "items": {}}


def posting(schema, **more):
    return document({"/a": {"post": operation("run", body=schema)}}, **more)


def test_a_ref_may_stand_anywhere_and_is_relative_to_its_own_file():
    save("api/paths/one.json", {"get": {"$ref": "../operations.json#/read"}})
    save("api/operations.json", {"read": operation("read", {"$ref": "parts/my limit.json"})})
    save("api/parts/my limit.json", {"name": "limit", "in": "query", "schema": {"$ref": "n.json"}})
    save("api/parts/n.json", NUMBER)
    package = build(save("api/main.json", document({"/a": {"$ref": "paths/one.json"}})))
    assert package.properties == {"limit": NUMBER}


def test_refs_where_openapi_allows_none_are_reported_once():
    paths = {f"/{n}": {"get": {"$ref": "#/x-read"}} for n in "abc"}
    package = build(document(paths, **{"x-read": operation()}))
    assert len(package.registry) == 3 and len(package.warnings) == 1


def test_a_dangling_ref_loosens_only_its_own_schema():
    package = build(posting(fields(lost=ref("Lost"), gone={"$ref": "gone.json"}, kept=NUMBER)))
    assert package.properties == {"lost": ANYTHING, "gone": ANYTHING, "kept": NUMBER}
    assert package.warnings.count("Dangling $ref; any value is accepted") == 2


def test_a_pointer_is_unescaped():
    schemas = {"a/b c~": NUMBER}
    package = build(posting(fields(n=ref("a~1b%20c~0")), components={"schemas": schemas}))
    assert package.properties == {"n": NUMBER}


def test_an_anchor_can_be_referred_to():
    parts = {"schemas": {"Count": {"$anchor": "count", **NUMBER}}}
    package = build(posting(fields(n={"$ref": "#count"}), version="3.1.0", components=parts))
    assert package.properties == {"n": NUMBER}


@pytest.mark.parametrize("way_out", ["../secret.json", "link.json"])
def test_a_file_out_of_bounds_needs_a_ref_root(way_out, tmp_path):
    secret = save(tmp_path / "secret.json", TEXT)
    spec = save("api/main.json", posting(fields(a={"$ref": way_out})))
    Path("api/link.json").symlink_to(secret)
    with pytest.raises(GenerationError, match=f"pass --ref-root {tmp_path}$"):
        build(spec)
    assert build(spec, ref_root=".").properties == {"a": TEXT}


def test_the_git_work_tree_is_in_bounds_unless_it_is_the_home_folder(tmp_path, monkeypatch):
    Path(".git").mkdir()
    save("common.json", TEXT)
    spec = save("api/main.json", posting(fields(a={"$ref": "../common.json"})))
    assert build(spec).properties == {"a": TEXT}
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(GenerationError, match="--ref-root"):
        build(spec)


def test_another_origin_is_fetched_only_with_the_flag(upstream):
    upstream.reply = Reply(body=json.dumps(NUMBER))
    source = posting(fields(a={"$ref": f"{upstream.url}/n.json"}))
    for strict in (False, True):
        with pytest.raises(GenerationError, match="--allow-remote-refs"):
            build(source, strict=strict)
    assert upstream.requests == []
    assert build(source, allow_remote_refs=True).properties == {"a": NUMBER}


def serve(upstream, files):
    upstream.reply = lambda request: Reply(body=json.dumps(files[request.path]))
    return f"{upstream.url}/api.json"


def test_a_document_from_a_url_reads_its_own_origin(upstream):
    files = {"/api.json": posting(fields(a={"$ref": "n.json"})), "/n.json": NUMBER}
    assert build(serve(upstream, files)).properties == {"a": NUMBER}


def test_a_document_from_a_url_reads_no_local_file(upstream, tmp_path):
    local = save(tmp_path / "local.json", TEXT).as_uri()
    with pytest.raises(GenerationError, match="a document from a URL cannot refer to file:"):
        build(serve(upstream, {"/api.json": posting(fields(a={"$ref": local}))}), ref_root=".")


def test_a_redirect_cannot_take_a_ref_to_another_origin(upstream):
    source = json.dumps(posting(fields(a={"$ref": "n.json"})))
    with Upstream() as elsewhere:
        away = Reply(302, "", {"Location": elsewhere.url})
        upstream.reply = lambda request: away if "n.json" in request.path else Reply(body=source)
        with pytest.raises(GenerationError, match="--allow-remote-refs"):
            build(f"{upstream.url}/api.json")
        assert elsewhere.requests == []


@pytest.mark.parametrize(
    "lost", ["\ud800.json", "a.json#/\udfff", "#/\ud800", "#/definitions/\ud800"]
)
def test_a_ref_with_half_a_surrogate_pair_dangles(lost):
    package = build(posting(fields(a={"$ref": lost})))
    assert package.properties == {"a": ANYTHING}
    assert "Dangling $ref; any value is accepted" in package.warnings
