"""Whatever the values, a standard parser reads back what was given. The examples are seeded."""

import base64
import json
from urllib.parse import parse_qsl, unquote, urlsplit

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.declaring import declare
from tests.support.multipart import parts_of
from toolnexus_runtime import ApiKey, Body, Param
from toolnexus_runtime.errors import ArgumentError
from toolnexus_runtime.http.request import build_request
from toolnexus_runtime.tools.variables import Variables

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

texts = st.text(st.sampled_from("&=#+%/\\?;,.[]{}$ \r\n\"'a2F") | st.characters(codec="utf-8"))
words = st.text("abcxyz_", min_size=1, max_size=5)
scalars = st.none() | st.booleans() | st.integers() | texts
scalars |= st.floats(allow_nan=False, allow_infinity=False)
documents = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=8
)
trees = st.recursive(texts, lambda inner: st.dictionaries(words, inner, min_size=1), max_leaves=8)


def built(method, path, args, **options):
    declaration = declare(method, "https://api.test" + path, **options).declaration
    return build_request(declaration, args, Variables({"KEY": "secret"}))


def query_of(request):
    return parse_qsl(urlsplit(request.url).query, keep_blank_values=True)


@seeded
@given(texts)
def test_a_path_value_is_one_whole_segment_or_is_refused(value):
    climbs = not value or {".", ".."} & set(value.replace("\\", "/").split("/"))
    try:
        url = urlsplit(built("GET", "/a/{v}/z", {"v": value}).url)
    except ArgumentError:
        assert climbs
    else:
        assert not climbs
        assert [unquote(segment) for segment in url.path.split("/")] == ["", "a", value, "z"]
        assert (url.netloc, url.query, url.fragment) == ("api.test", "", "")


@seeded
@given(st.dictionaries(texts.filter(bool), st.lists(texts), max_size=4))
def test_queries_and_forms_read_back(args):
    pairs = [(name, item) for name, items in args.items() for item in items]
    assert query_of(built("GET", "/", args)) == pairs
    body = built("PUT", "/", args, body="form").body or b""
    assert parse_qsl(body.decode("ascii"), keep_blank_values=True) == pairs


@seeded
@given(st.lists(texts, min_size=1))
def test_a_comma_separated_list_reads_back(items):
    request = built("GET", "/", {"v": items}, params={"v": Param("query", explode=False)})
    assert [unquote(item) for item in request.url.partition("?v=")[2].split(",")] == items


@seeded
@given(texts)
def test_allowing_reserved_characters_never_adds_a_parameter(value):
    request = built("GET", "/", {"v": value}, params={"v": Param("query", allow_reserved=True)})
    assert query_of(request) == [("v", unquote(value))]
    assert request.url.isascii() and request.url.isprintable() and " " not in request.url


@seeded
@given(trees)
def test_brackets_read_back(tree):
    request = built("GET", "/", {"v": tree}, params={"v": Param("query", style="deepObject")})
    read = {}
    for name, value in query_of(request):
        *parents, leaf = name.replace("]", "").split("[")
        node = read
        for parent in parents:
            node = node.setdefault(parent, {})
        node[leaf] = value
    assert read == {"v": tree}


@seeded
@given(documents.filter(lambda document: document is not None))
def test_json_reads_back_from_every_location(document):
    params = {
        where: Param(where, media_type="application/json")
        for where in ("query", "header", "cookie")
    }
    args = dict.fromkeys([*params, "body"], document)
    request = built("PUT", "/", args, params=params, body=Body(whole=True))
    assert json.loads(request.body) == document
    assert json.loads(dict(query_of(request))["query"]) == document
    assert json.loads(request.headers["header"]) == document
    assert json.loads(unquote(request.headers["Cookie"].removeprefix("cookie="))) == document


@seeded
@given(texts)
def test_a_header_value_is_verbatim_on_one_line_or_is_refused(value):
    try:
        request = built("GET", "/", {"v": value}, params={"v": Param("header")})
    except ArgumentError:
        assert not value.isprintable()
    else:
        assert request.headers == {"v": value}
        assert not {"\r", "\n", "\0"} & set(value)


@seeded
@given(texts, st.binary(), texts)
def test_multipart_reads_back(text, data, filename):
    file = {"filename": filename, "base64": base64.b64encode(data).decode()}
    parts = parts_of(built("POST", "/", {"a": text, "f": file}, body="multipart"))
    assert [(name, content) for name, _, _, content in parts] == [("a", text.encode()), ("f", data)]


@seeded
@given(st.dictionaries(st.sampled_from(["key", "KEY", "org", "org[]"]) | texts, documents))
def test_no_object_displaces_a_credential_or_a_pinned_value(value):
    options = {"auth": ApiKey("KEY", query="key"), "pinned": {"org": "acme"}}
    try:
        pairs = query_of(built("GET", "/", {"filter": value}, **options))
    except ArgumentError as error:
        assert "is fixed" in str(error)
    else:
        fixed = [pair for pair in pairs if pair[0].lower().partition("[")[0] in ("key", "org")]
        assert fixed == [("org", "acme"), ("key", "secret")]
