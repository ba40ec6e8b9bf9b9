"""Requests of any form, sent to real servers."""

import json
import re
from urllib.parse import quote, urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.apps import CALLERS, running
from tests.support.effort import fuzzed
from tests.support.fuzzing import json_values, jumbles
from tests.support.serving import LEGACY, MODERN, mcp_request
from toolnexus_runtime import Registry, define_tool
from toolnexus_runtime.server import bearer_auth, create_app

PROTOCOL = "io.modelcontextprotocol/"
META = [PROTOCOL + key for key in ("protocolVersion", "clientCapabilities", "clientInfo")]
META += ["progressToken", "agent-adapter/run_id", "agent-adapter/call_id"]
PLACES = [
    *([key] for key in ("jsonrpc", "id", "method", "params", "other")),
    *(["params", key] for key in ("name", "arguments", "_meta", "cursor")),
    ["params", "arguments", "value"],
    *(["params", "_meta", key] for key in META),
    *(["params", "_meta", META[1], key] for key in ("elicitation", "sampling", "roots")),
]
LIKELY = [..., {}, "", "echo", "tools/list", MODERN, {"form": {}}, {"name": "c", "version": "1"}]
HEADERS = ("Accept", "Content-Type", "MCP-Protocol-Version", "Mcp-Method", "Mcp-Name")
QUERY_NAMES = ("status", "outcome", "id", "caller", "tool", "q", "order", "cursor", "limit", "view")

changes = st.lists(
    st.tuples(st.sampled_from(PLACES), st.sampled_from(LIKELY) | json_values), max_size=2
)
header_values = jumbles(
    f"application/json text/event-stream */* , ; q=0 charset=utf-8 {LEGACY} {MODERN} echo =? ?=",
    200,
).map(lambda text: re.sub(r"[^\t -~\xa0-\xff]", "", text).strip())
splices = st.tuples(st.integers(0, 300), st.integers(0, 3), jumbles('[ ] { } " , : 1 e NaN \\u'))


def echo(value=None):
    return repr(value)


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    """One server that answers plain requests itself, and one that leaves all to the SDK."""
    schema = {"type": "object", "properties": {"value": {}}}
    ask = define_tool(echo, name="ask", input_schema=schema, confirm=True)
    tools = Registry([define_tool(echo, input_schema=schema), ask])
    options = {"approvals": tmp_path_factory.mktemp("fuzz") / "store", "audit": None}
    options["authenticate"] = bearer_auth(CALLERS)
    with (
        running(create_app(tools, **options)) as direct,
        running(create_app(tools, mcp_options={"json_response": True}, **options)) as sdk,
    ):
        yield direct, sdk


def spliced(body, splice):
    text = json.dumps(body)
    at, count, new = splice or (0, 0, "")
    return (text[:at] + new + text[at + count :]).encode(errors="surrogatepass")


def change(body, place, value):
    for key in place[:-1]:
        if not isinstance(body := body.setdefault(key, {}), dict):
            return
    if value is ...:
        body.pop(place[-1], None)
    else:
        body[place[-1]] = json.loads(json.dumps(value))


def comparable(answer):
    text = re.sub(rb"_[0-9a-f]{24}", b"_id", answer.body)
    is_json = text and answer.headers["Content-Type"] == "application/json"
    return answer.status, json.loads(text) if is_json else text


def assert_is_a_result_or_a_named_problem(answer):
    assert answer.status < 500, answer.body
    assert answer.problem[1] if answer.status >= 400 else isinstance(answer.json, dict)


@fuzzed(300)
@given(
    st.sampled_from([LEGACY, MODERN]),
    st.sampled_from(["tools/call", "tools/list"]),
    changes,
    st.just({}) | st.dictionaries(st.sampled_from(HEADERS), header_values, max_size=1),
    st.none() | st.none() | splices,
)
def test_the_direct_path_answers_as_the_sdk_does(sites, version, method, changes, headers, splice):
    params = {"name": "echo", "arguments": {"value": 1}} if method == "tools/call" else {}
    body, usual = mcp_request(method, params, version)
    for place, value in changes:
        change(body, place, value)
    data = spliced(body, splice)
    direct, sdk = (comparable(site.agent.post("/mcp", data, usual | headers)) for site in sites)
    assert direct == sdk
    assert direct[0] < 500


@fuzzed()
@given(
    st.sampled_from(["echo", "ask"]),
    json_values,
    st.dictionaries(
        st.sampled_from(["arguments", "select", "max_pages", "run_id", "thread_id"]),
        json_values | jumbles("a [ ] * . 1", 300),
        max_size=1,
    ),
    st.none() | splices,
)
def test_any_rest_body_gives_a_result_or_a_named_problem(sites, tool, value, more, splice):
    data = spliced({"arguments": {"value": value}} | more, splice)
    assert_is_a_result_or_a_named_problem(sites[0].agent.post(f"/tools/{tool}/invoke", data))


@fuzzed()
@given(
    st.lists(
        st.tuples(
            st.sampled_from(QUERY_NAMES),
            jumbles("all pending summary ask apr_ , _ ' \" 0 9 . - e inf 1e308", 1500),
        ),
        max_size=3,
    )
)
def test_any_query_of_the_inbox_gives_a_page_or_a_named_problem(sites, query):
    path = f"/approvals?{urlencode(query, errors='surrogatepass')}"
    assert_is_a_result_or_a_named_problem(sites[0].reviewer.get(path))


@fuzzed()
@given(
    st.sampled_from(["/tools/", "/approvals/", "/results/", "/"]),
    jumbles("/ .. echo apr_ res_ 0 ? = & offset select shape - invoke", 1500),
    st.dictionaries(
        st.sampled_from(["Host", "Origin", "Authorization"]), header_values, max_size=1
    ),
)
def test_any_path_and_sender_give_a_result_or_a_named_problem(sites, start, rest, headers):
    path = start + quote(rest, safe="/?=&%", errors="surrogatepass")
    assert_is_a_result_or_a_named_problem(sites[0].agent.get(path, headers))
