import pytest

from tests.support.declaring import declare, sent
from toolnexus_runtime import Param

pytestmark = pytest.mark.anyio

VALUES = ("oak", ["oak", "elm"], {"w": 3, "h": 8})


async def written(upstream, param, value, path="/"):
    tool = declare("GET", upstream.url + path, params={"v": param})
    return await sent(upstream, tool, {"v": value})


@pytest.mark.parametrize(
    ("style", "explode", "expected"),
    [
        (None, None, ["oak", "oak,elm", "w,3,h,8"]),
        ("simple", True, ["oak", "oak,elm", "w=3,h=8"]),
        ("label", False, [".oak", ".oak,elm", ".w,3,h,8"]),
        ("label", True, [".oak", ".oak.elm", ".w=3.h=8"]),
        ("matrix", False, [";v=oak", ";v=oak,elm", ";v=w,3,h,8"]),
        ("matrix", True, [";v=oak", ";v=oak;v=elm", ";w=3;h=8"]),
        ("pipeDelimited", None, ["oak", "oak%7Celm", "w%7C3%7Ch%7C8"]),
    ],
)
async def test_path_styles(upstream, style, explode, expected):
    param = Param("path", style=style, explode=explode)
    assert [(await written(upstream, param, v, "/{v}")).path[1:] for v in VALUES] == expected


@pytest.mark.parametrize(
    ("style", "explode", "expected"),
    [
        (None, None, ["v=oak", "v=oak&v=elm", "w=3&h=8"]),
        ("form", False, ["v=oak", "v=oak,elm", "v=w,3,h,8"]),
        ("spaceDelimited", None, ["v=oak", "v=oak%20elm", "v=w%203%20h%208"]),
        ("pipeDelimited", False, ["v=oak", "v=oak%7Celm", "v=w%7C3%7Ch%7C8"]),
        ("pipeDelimited", True, ["v=oak", "v=oak&v=elm", "w=3&h=8"]),
        ("tabDelimited", None, ["v=oak", "v=oak%09elm", "v=w%093%09h%098"]),
        ("deepObject", None, ["v=oak", "v%5B0%5D=oak&v%5B1%5D=elm", "v%5Bw%5D=3&v%5Bh%5D=8"]),
    ],
)
async def test_query_styles(upstream, style, explode, expected):
    param = Param("query", style=style, explode=explode)
    assert [(await written(upstream, param, v)).raw_query for v in VALUES] == expected


@pytest.mark.parametrize(
    ("param", "header", "expected"),
    [
        (Param("header"), "v", ["oak", "oak,elm", "w,3,h,8"]),
        (Param("header", name="X-V", explode=True), "X-V", ["oak", "oak,elm", "w=3,h=8"]),
        (Param("header", style="spaceDelimited"), "v", ["oak", "oak elm", "w 3 h 8"]),
        (Param("cookie"), "Cookie", ["v=oak", "v=oak; v=elm", "w=3; h=8"]),
        (Param("cookie", explode=False), "Cookie", ["v=oak", "v=oak,elm", "v=w,3,h,8"]),
    ],
)
async def test_header_and_cookie_styles(upstream, param, header, expected):
    assert [(await written(upstream, param, v)).headers[header] for v in VALUES] == expected


@pytest.mark.parametrize(
    ("value", "query"),
    [
        (False, "v=false"),
        (0, "v=0"),
        (3.0, "v=3"),
        (2.5, "v=2.5"),
        (10**20, "v=100000000000000000000"),
        ("", "v="),
        (None, ""),
        ([], ""),
        ({}, ""),
        ([1, None, True], "v=1&v=true"),
        ([{"a": 1}], "v%5B0%5D%5Ba%5D=1"),
        ({"a": [1, 2]}, "a=1&a=2"),
    ],
)
async def test_values_are_spelled_as_in_json(upstream, value, query):
    assert (await written(upstream, Param("query"), value)).raw_query == query


@pytest.mark.parametrize("value", [None, [], {}])
@pytest.mark.parametrize(("location", "header"), [("header", "v"), ("cookie", "Cookie")])
async def test_an_undefined_value_sends_no_header(upstream, value, location, header):
    assert header not in (await written(upstream, Param(location), value)).headers


async def test_a_comma_in_an_item_is_not_a_delimiter(upstream):
    request = await written(upstream, Param("query", explode=False), ["a,b", "c"])
    assert request.raw_query == "v=a%2Cb,c"


async def test_deep_objects_nest(upstream):
    value = {"lines": [{"price": "p1", "n": 2}], "made": {"gte": 5, "lt": None}}
    assert (await written(upstream, Param("query", style="deepObject"), value)).query == [
        ("v[lines][0][price]", "p1"),
        ("v[lines][0][n]", "2"),
        ("v[made][gte]", "5"),
    ]


async def test_reserved_characters_pass_where_allowed(upstream):
    request = await written(upstream, Param("query", allow_reserved=True), "a/b:c,%2F é")
    assert request.raw_query == "v=a/b:c,%2F%20%C3%A9"


async def test_a_name_is_restored_on_the_wire(upstream):
    assert (await written(upstream, Param("query", name="$top"), 5)).query == [("$top", "5")]
    assert (await written(upstream, Param("path", name="a b"), 5, "/{a b}")).path == "/5"


async def test_a_parameter_with_a_media_type_is_a_document(upstream):
    async def as_json(location, path="/"):
        param = Param(location, media_type="application/json")
        return await written(upstream, param, {"a": ["é"]}, path)

    assert (await as_json("query")).query == [("v", '{"a":["é"]}')]
    assert (await as_json("header")).headers["v"] == '{"a":["\\u00e9"]}'
    assert (await as_json("path", "/{v}")).path == "/%7B%22a%22%3A%5B%22%C3%A9%22%5D%7D"


@pytest.mark.parametrize(
    ("media_type", "value", "query"),
    [
        (None, {"a": "x y", "b": [1, 2]}, "a=x%20y&b=1&b=2"),
        (None, "a=1&b=x y#z", "a=1&b=x%20y%23z"),
        ("application/json", {"a": 1}, "%7B%22a%22%3A1%7D"),
    ],
)
async def test_one_argument_as_the_whole_query(upstream, media_type, value, query):
    param = Param("querystring", media_type=media_type)
    assert (await written(upstream, param, value)).raw_query == query


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (5e-05, "0.00005"),
        (-1.9e-07, "-0.00000019"),
        (0.1, "0.1"),
        (1e22, "10000000000000000000000"),
        (9007199254740994.0, "9007199254740994"),
        (1e-300, "1e-300"),
    ],
)
async def test_a_decimal_is_written_without_an_exponent(upstream, number, text):
    params = {"p": Param("path"), "q": Param("query"), "h": Param("header")}
    tool = declare("POST", upstream.url + "/{p}", params=params, body="form")
    request = await sent(upstream, tool, {"p": number, "q": [number], "h": number, "f": number})
    assert (request.target, request.headers["h"]) == (f"/{text}?q={text}", text)
    assert request.form == [("f", text)]
