import gzip

import pytest

from tests.support.declaring import declare, sent
from tests.support.upstream import Reply
from toolnexus_runtime import Attachment

pytestmark = pytest.mark.anyio

PNG = b"\x89PNG\r\n\x1a\n\x00"


async def answered(upstream, body, content_type, status=200, **options):
    upstream.reply = Reply(status, body, {"Content-Type": content_type} if content_type else {})
    return await declare("GET", upstream.url, **options).execute()


@pytest.mark.parametrize(
    ("content_type", "body", "text"),
    [
        ("application/json", "é☃".encode(), "é☃"),
        ("application/json", "é".encode("utf-8-sig"), "é"),
        ('text/plain; Charset="ISO-8859-1"', b"\xe9", "é"),
        ("text/html;charset=shift_jis", "日本".encode("shift_jis"), "日本"),
        ("text/csv", "é".encode("utf-16"), "é"),
        ("text/plain; charset=unheard-of", "é".encode(), "é"),
        ("text/plain; charset=utf-7", b"+2AA-", "\\ud800"),
        ("text/plain", b"caf\xe9", "caf\\xe9"),
        ("image/svg+xml", b"<svg/>", "<svg/>"),
        ("application/octet-stream", b"# Notes\n", "# Notes\n"),
        (None, b"plain", "plain"),
        ("image/png", b"", ""),
    ],
)
async def test_text_is_decoded_in_its_charset(upstream, content_type, body, text):
    result = await answered(upstream, body, content_type)
    assert (result.output, result.parts) == (text, [])


@pytest.mark.parametrize(
    ("content_type", "body", "media_type"),
    [
        ("Image/PNG; charset=utf-8", PNG, "image/png"),
        ("audio/wav", b"RIFF", "audio/wav"),
        ("application/pdf", b"%PDF-1.7", "application/pdf"),
        ("application/x-protobuf", b"\x08\x01", "application/x-protobuf"),
        (None, PNG, "application/octet-stream"),
    ],
)
async def test_binary_content_is_an_attachment(upstream, content_type, body, media_type):
    result = await answered(upstream, body, content_type)
    assert result.parts == [Attachment(media_type, body)]
    assert result.output == f"[{media_type}, {len(body)} bytes]"


async def test_a_compressed_response_is_unpacked(upstream):
    upstream.reply = Reply(200, gzip.compress(b"packed"), {"Content-Encoding": "gzip"})
    assert (await declare("GET", upstream.url).execute()).output == "packed"


async def test_accept_is_sent_as_declared(upstream):
    tool = declare("GET", upstream.url, accept="text/csv")
    assert (await sent(upstream, tool)).headers["Accept"] == "text/csv"
    assert (await sent(upstream, declare("GET", upstream.url))).headers["Accept"] == "*/*"


async def test_only_headers_that_a_model_needs_are_kept(upstream):
    useful = {"link": "</p2>", "x-ratelimit-remaining": "4", "x-total-count": "9", "location": "/1"}
    upstream.reply = Reply(201, "", useful | {"Set-Cookie": "sid=1", "X-Big": "x" * 50_000})
    result = await declare("POST", upstream.url).execute()
    assert result.metadata == {"status": 201, "headers": useful}


@pytest.mark.parametrize(
    ("status", "body", "output"),
    [
        (200, '[{"id": 1, "n": "é"}, {"id": 2, "n": "\\ud83d"}]', '["é","\\ud83d"]'),
        (200, "", ""),
        (404, '[{"n": 1}]', 'HTTP 404: [{"n": 1}]'),
    ],
)
async def test_select_projects_a_success(upstream, status, body, output):
    result = await answered(upstream, body, "application/json", status, select="[].n")
    assert (result.output, result.notes) == (output, [])


@pytest.mark.parametrize(("body", "select"), [("<p>", "a"), ('{"a": 1}', "length(a)")])
async def test_a_select_that_fails_loses_nothing(upstream, body, select):
    result = await answered(upstream, body, "application/json", select=select)
    assert (result.output, result.is_error) == (body, False)
    assert "`select` was not applied" in result.notes[0]
