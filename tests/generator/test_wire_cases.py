import json
import re
from operator import itemgetter
from pathlib import Path

import jsonschema_rs
import pytest

from tests.support.documents import build
from tests.support.multipart import parts_of
from tests.support.upstream import Reply

CASES = sorted(Path(__file__).with_name("wire_cases").glob("*.json"))


def upper_escapes(text):
    return re.sub(r"%[0-9a-f]{2}", lambda escape: escape[0].upper(), text, flags=re.IGNORECASE)


def by_name(pairs):
    return sorted(map(list, pairs), key=itemgetter(0))


def check_request(request, expect):
    exact = {"method": request.method, "path": request.path, "raw_query": request.raw_query}
    exact["body_text"] = request.body.decode(errors="replace")
    for key in exact.keys() & expect.keys():
        assert upper_escapes(exact[key]) == upper_escapes(expect.pop(key))
    for key in {"query", "form"} & expect.keys():
        assert by_name(getattr(request, key)) == by_name(expect.pop(key))
    if "json" in expect:
        # As text, so that true does not pass for 1.
        sent, wanted = (json.dumps(v, sort_keys=True) for v in (request.json, expect.pop("json")))
        assert sent == wanted
    if "multipart" in expect:
        wanted = sorted(expect.pop("multipart"), key=itemgetter("name"))
        for part, want in zip(sorted(parts_of(request), key=itemgetter(0)), wanted, strict=True):
            sent = dict(zip(("name", "filename", "content_type"), part, strict=False))
            assert want.items() <= (sent | {"text": part[3].decode()}).items()
    for name, value in expect.pop("headers", {}).items():
        sent = request.headers[name]
        assert (sent.partition(";")[0] if name == "content-type" else sent) == value
    assert [name for name in expect.pop("absent_headers", ()) if name in request.headers] == []
    if expect.pop("no_body", False):
        assert request.body == b""


def check_schema(schema, expect):
    accepts = jsonschema_rs.Draft202012Validator(schema).is_valid
    assert all(map(accepts, expect.get("accepts", ())))
    assert not any(map(accepts, expect.get("rejects", ())))
    assert set(expect.get("required", ())) <= set(schema.get("required", ()))
    assert schema["properties"].keys().isdisjoint(expect.get("absent_properties", ()))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_a_case_sends_exactly_its_requests(path, upstream):
    case = json.loads(path.read_text(encoding="utf-8").replace("127.0.0.1:9", upstream.host))
    package = build(case["document"], confirm="none")
    check_schema(package.tool.input_schema, case.get("schema", {}))
    for call in case["calls"]:
        upstream.requests.clear()
        upstream.reply = Reply(**call.get("upstream", {}))
        expect = call["expect"]
        result = package.call(call["arguments"])
        assert result.is_error == expect.pop("is_error", False), result.output
        for text in expect.pop("output_contains", ()):
            assert text in result.output
        assert len(upstream.requests) == (0 if expect.pop("no_request", False) else 1)
        if upstream.requests:
            check_request(upstream.last, expect)
        assert expect == {}, "These expectations were not compared."
