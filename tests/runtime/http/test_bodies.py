import base64

import pytest

from tests.support.declaring import declare, refused, sent
from tests.support.multipart import parts_of
from toolnexus_runtime import Body, Encoding, Param

pytestmark = pytest.mark.anyio

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
EVERY_BYTE = bytes(range(256))


async def posted(upstream, body, args, **options):
    return await sent(upstream, declare("POST", upstream.url, body=body, **options), args)


async def test_json_keeps_null_and_types(upstream):
    args = {"a": None, "b": True, "c": 1.5, "d": "é", "e": {"f": []}}
    request = await posted(upstream, Body(), args)
    assert request.body.decode() == '{"a":null,"b":true,"c":1.5,"d":"é","e":{"f":[]}}'


async def test_an_empty_body_is_sent_only_when_required(upstream):
    assert (await posted(upstream, Body(required=True), {})).body == b"{}"
    request = await posted(upstream, Body(), {})
    assert (request.body, request.headers["Content-Type"]) == (b"", None)
    assert request.headers["Content-Length"] == "0"


async def test_a_renamed_field_gets_its_name_back(upstream):
    request = await posted(upstream, Body(), {"t": 1}, params={"t": Param("body", name="@type")})
    assert request.json == {"@type": 1}


@pytest.mark.parametrize("method", ["GET", "DELETE"])
async def test_any_method_can_have_a_body(upstream, method):
    tool = declare(method, upstream.url, body=Body(), query=["page"])
    request = await sent(upstream, tool, {"page": 2, "ids": [1]})
    assert (request.raw_query, request.json) == ("page=2", {"ids": [1]})


@pytest.mark.parametrize(
    ("declared", "value", "content_type", "data"),
    [
        ("application/json-patch+json", [{"op": "x"}], None, b'[{"op":"x"}]'),
        ("application/json", "text", None, b'"text"'),
        ("application/json", None, None, b"null"),
        ("application/xml", "<a>é</a>", None, "<a>é</a>".encode()),
        ("text/plain; charset=iso-8859-1", "é", None, b"\xe9"),
        ("text/plain", 5, None, b"5"),
        ("application/x-ndjson", [{"a": 1}, {"a": 2}], None, b'{"a":1}\n{"a":2}\n'),
        ("application/jsonl", "{}\n", None, b"{}\n"),
        ("application/json-seq", [1], None, b"\x1e1\n"),
        ("*/*", {"a": 1}, "application/json", b'{"a":1}'),
        ("application/*+json", "text", "application/json", b'"text"'),
        ("text/*", "text", "text/plain", b"text"),
    ],
)
async def test_a_whole_body_is_written_in_its_media_type(
    upstream, declared, value, content_type, data
):
    request = await posted(upstream, Body(declared, whole=True), {"body": value})
    assert (request.headers["Content-Type"], request.body) == (content_type or declared, data)


async def test_text_that_its_charset_cannot_hold_is_refused(upstream):
    tool = declare("POST", upstream.url, body=Body("text/plain; charset=ascii", whole=True))
    assert "cannot be encoded" in (await refused(upstream, tool, {"body": "é"})).output


async def test_a_form_nests_in_brackets(upstream):
    args = {"items": [{"price": "p1"}], "meta": {"a": {"b": True}}, "tag": ["x", "y"], "no": None}
    assert (await posted(upstream, Body(FORM), args)).form == [
        ("items[0][price]", "p1"),
        ("meta[a][b]", "true"),
        ("tag", "x"),
        ("tag", "y"),
    ]


@pytest.mark.parametrize(
    ("encoding", "value", "form"),
    [
        (Encoding(style="form"), {"a": 1}, [("a", "1")]),
        (Encoding(explode=False), [1, 2], [("v", "1,2")]),
        (Encoding(style="pipeDelimited"), [1, 2], [("v", "1|2")]),
        (Encoding(style="deepObject"), ["x"], [("v[0]", "x")]),
        (Encoding(media_type="application/json"), {"a": 1}, [("v", '{"a":1}')]),
        (Encoding(media_type="text/plain"), ["x", "y"], [("v", "x"), ("v", "y")]),
    ],
)
async def test_an_encoding_overrides_the_brackets(upstream, encoding, value, form):
    assert (await posted(upstream, Body(FORM, encoding={"v": encoding}), {"v": value})).form == form


@pytest.mark.parametrize(
    ("declared", "file", "content_type"),
    [
        ("application/pdf", {}, "application/pdf"),
        ("image/*", {"filename": "a.png"}, "image/png"),
        ("*/*", {}, "application/octet-stream"),
        ("application/octet-stream", {"content_type": "audio/ogg"}, "audio/ogg"),
    ],
)
async def test_a_file_as_the_whole_body(upstream, declared, file, content_type):
    file = file | {"base64": base64.encodebytes(EVERY_BYTE).decode()}
    request = await posted(upstream, Body(declared, whole=True, files=["body"]), {"body": file})
    assert (request.headers["Content-Type"], request.body) == (content_type, EVERY_BYTE)


async def test_a_large_upload_arrives_whole(upstream):
    data = EVERY_BYTE * 20_000
    file = {"base64": base64.urlsafe_b64encode(data).decode().rstrip("=")}
    request = await posted(upstream, Body("*/*", whole=True, files=["body"]), {"body": file})
    assert request.body == data
    assert "Content-Disposition" not in request.headers


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ({"filename": "/etc/hostname"}, "exactly one of 'base64' and 'text'"),
        ({"text": "a", "base64": "YQ=="}, "exactly one of 'base64' and 'text'"),
        ({"base64": "not base64!"}, "valid base64"),
        ({"base64": "é"}, "valid base64"),
        ({"text": "a", "content_type": "text/plain\r\nX: 1"}, "must be a media type"),
        ({"text": "a", "content_type": "text/plain; charset=nope"}, "is not known"),
    ],
)
async def test_a_bad_file_is_refused(upstream, file, message):
    tool = declare("POST", upstream.url, body=Body(MULTIPART, files=["doc"]))
    assert message in (await refused(upstream, tool, {"doc": file})).output


async def test_multipart_carries_fields_objects_and_files(upstream):
    args = {
        "title": "é",
        "ids": [1, 2],
        "meta": {"a": True},
        "absent": None,
        "docs": [
            {"filename": "a.png", "base64": base64.b64encode(EVERY_BYTE).decode()},
            {"text": "a\r\n--b", "content_type": "text/csv"},
        ],
    }
    assert parts_of(await posted(upstream, Body(MULTIPART, files=["docs"]), args)) == [
        ("title", None, None, "é".encode()),
        ("ids", None, None, b"1"),
        ("ids", None, None, b"2"),
        ("meta", None, "application/json", b'{"a":true}'),
        ("docs", "a.png", "image/png", EVERY_BYTE),
        ("docs", "docs", "text/csv", b"a\r\n--b"),
    ]


@pytest.mark.parametrize(
    ("encoding", "value", "part"),
    [
        (Encoding(media_type="application/json"), [1], ("v", None, "application/json", b"[1]")),
        (Encoding(media_type="text/html"), "<p>", ("v", None, "text/html", b"<p>")),
        (Encoding(explode=False), ["a b", "c"], ("v", None, None, b"a b,c")),
        (Encoding(style="deepObject"), {"a": 1}, ("v[a]", None, None, b"1")),
        (
            Encoding(media_type="image/png, image/gif"),
            {"filename": "a.gif", "text": "x"},
            ("v", "a.gif", "image/gif", b"x"),
        ),
    ],
)
async def test_multipart_encodings(upstream, encoding, value, part):
    request = await posted(upstream, Body(MULTIPART, encoding={"v": encoding}), {"v": value})
    assert parts_of(request) == [part]


async def test_a_file_name_cannot_add_a_header_or_a_field(upstream):
    file = {"filename": 'a"; name="admin"\r\nX: é.txt', "text": "x"}
    request = await posted(upstream, "multipart", {"doc": file})
    filename = "a%22; name=%22admin%22%0D%0AX: é.txt"
    assert parts_of(request) == [("doc", filename, "text/plain", b"x")]
