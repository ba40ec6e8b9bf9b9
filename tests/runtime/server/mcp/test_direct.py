import json
import re

import pytest

from tests.support.apps import CALLERS, running
from tests.support.serving import LEGACY, MODERN, mcp_request
from tests.support.shop import all_at_once, texts
from tests.support.shop_tools import registry
from toolnexus_runtime import Attachment, Registry, ToolResult, define_tool
from toolnexus_runtime.server import bearer_auth, create_app
from toolnexus_runtime.server.mcp.direct import DirectPath


def test_callers_with_one_request_id_each_get_their_own_answer(serve_app, shop):
    site = serve_app()
    abandoned = shop.order(held=True)
    request = mcp_request("tools/call", {"name": "get_order", "arguments": abandoned})
    connection = site.agent.send("POST", "/mcp", *request)
    shop.await_hit(abandoned)
    connection.close()

    def work(number):
        if number == 0:
            shop.release(abandoned)
        orders = [shop.order() for _ in range(5)]
        caller = (site.agent, site.other)[number % 2]
        paths = [json.loads(texts(caller.call("get_order", one))[0])["path"] for one in orders]
        return paths == [f"/orders/{one['order_id']}" for one in orders]

    assert all(all_at_once(20, work))


def test_a_refused_request_leaves_the_next_unharmed(serve_app, shop):
    site = serve_app()
    body, headers = mcp_request("tools/call", {"name": "get_order", "arguments": shop.order()})
    assert site.agent.post("/mcp", body, headers | {"Accept": "text/html"}).status == 406
    assert site.agent.post("/mcp", body | {"params": {}}, headers).json["error"]["code"] == -32602
    assert site.agent.post("/mcp", body, headers).json["result"]["isError"] is False


PROTOCOL = "io.modelcontextprotocol/"
ODD_SCHEMA = {
    "type": "object",
    "properties": {"value": {"default": None, "description": "Any välue"}, "n": {"const": None}},
}
HEADER_SCHEMA = {"type": "object", "properties": {"value": {"type": "string", "x-mcp-header": "V"}}}


def echo(value=None, n=None):
    return repr(value)


def files():
    kinds = ("image/png", "audio/wav", "application/pdf")
    return ToolResult("é\ud800", notes=["Note."], parts=[Attachment(kind, b"1") for kind in kinds])


TOOLS = Registry(
    [
        registry["delete_order"],
        define_tool(files),
        define_tool(echo, input_schema=ODD_SCHEMA),
        define_tool(echo, name="routed", input_schema=HEADER_SCHEMA),
    ]
)
# Changes to a good call: to its `params`, its `_meta`, its `envelope`, its `headers` or its `text`.
PLAIN = {
    "a call": {},
    "no arguments": {"params": {"arguments": ...}},
    "numbers": {"params": {"arguments": {"value": [2**70, 1.0, -0.0, 1e300, "é"]}}},
    "bad arguments": {"params": {"arguments": {"n": 1}}},
    "an unknown tool": {"params": {"name": "ecko"}},
    "files": {"params": {"name": "files", "arguments": {}}},
    "a parked call": {"params": {"name": "delete_order", "arguments": {"order_id": "1"}}},
    "an id as text": {"envelope": {"id": "é"}},
    "a progress token": {"meta": {"progressToken": 3}},
    "a client": {"meta": {PROTOCOL + "clientInfo": {"name": "c", "version": "1"}}},
    "capabilities": {"meta": {PROTOCOL + "clientCapabilities": {"elicitation": {"form": {}}}}},
    "any type accepted": {"headers": {"Accept": "*/*"}},
    "a duplicate key": {"text": ('"value": 1', '"value": 1, "value": 2')},
    "NaN": {"text": ('"value": 1', '"value": NaN')},
    "a list": {"method": "tools/list"},
}
OTHERS = {
    **{f"the id {id}": {"envelope": {"id": id}} for id in (None, 1.5, 1.0, True, [], 2**70, ...)},
    **{
        f"the name {name}": {"params": {"name": name}}
        for name in (None, "", 1, "=?base64?eA==?=", ...)
    },
    **{f"the arguments {given}": {"params": {"arguments": given}} for given in (None, [], "{}")},
    **{f"the params {params}": {"envelope": {"params": params}} for params in (None, [], {}, ...)},
    **{f"the meta {meta}": {"params": {"_meta": meta}} for meta in (None, 1, {}, ...)},
    **{
        f"the capabilities {given}": {"meta": {PROTOCOL + "clientCapabilities": given}}
        for given in (None, 1, {"elicitation": {"form": 1}}, {"roots": {"listChanged": 2}}, ...)
    },
    **{
        f"{header}: {value}": {"headers": {header: value}}
        for header, values in {
            "Accept": ("text/event-stream", "application/jsonx", ...),
            "Content-Type": ("text/plain", "Application/JSON", "application/json; charset=utf-8"),
            "MCP-Protocol-Version": ("2024-11-05", "2025-03-26", "2025-06-18", "2099-01-01", ...),
            "Mcp-Method": ("tools/list", ...),
            "Mcp-Name": ("files", "=?base64?ZWNobw==?=", ...),
            "Mcp-Session-Id": ("s",),
            "Mcp-Param-V": ("x",),
        }.items()
        for value in values
    },
    "another JSON-RPC": {"envelope": {"jsonrpc": "1.0"}},
    "an unknown member": {"envelope": {"result": {}}},
    "a client with no version": {"meta": {PROTOCOL + "clientInfo": {"name": "c"}}},
    "another version inside": {"meta": {PROTOCOL + "protocolVersion": LEGACY}},
    "a bad progress token": {"meta": {"progressToken": []}},
    "a bad state": {"params": {"requestState": 1}},
    "a header argument": {"params": {"name": "routed", "arguments": {"value": "x"}}},
    "cut short": {"text": ("}}", "}")},
    "half a surrogate pair": {"text": ('"value": 1', r'"value": "\ud800"')},
    "deep": {"text": ('"value": 1', '"value": ' + "[" * 300 + "]" * 300)},
    "a list with a cursor": {"method": "tools/list", "params": {"cursor": "c"}},
    "a list with a bad cursor": {"method": "tools/list", "params": {"cursor": 1}},
    "a list with arguments": {"method": "tools/list", "params": {"arguments": {}}},
}


def changed(original, changes):
    return {key: value for key, value in (original | (changes or {})).items() if value is not ...}


def answer_to(site, version, method="tools/call", text=("", ""), **changes):
    good = {"name": "echo", "arguments": {"value": 1}} if method == "tools/call" else {}
    name = changes.get("params", {}).get("name")
    body, headers = mcp_request(method, good | ({"name": str(name)} if name else {}), version)
    if "meta" in changes:
        body["params"]["_meta"] = changed(body["params"].get("_meta", {}), changes["meta"])
    body["params"] = changed(body["params"], changes.get("params"))
    data = json.dumps(changed(body, changes.get("envelope"))).replace(*text)
    answer = site.agent.post("/mcp", data, changed(headers, changes.get("headers")))
    shown = re.sub(rb"_[0-9a-f]{24}", b"_id", answer.body)
    is_json = answer.headers["Content-Type"] == "application/json" and shown
    return answer.status, answer.headers["Content-Type"], json.loads(shown) if is_json else shown


@pytest.fixture(scope="module")
def both_paths(tmp_path_factory):
    options = {"approvals": tmp_path_factory.mktemp("paths") / "store", "audit": None}
    options["authenticate"] = bearer_auth(CALLERS)
    with (
        running(create_app(TOOLS, **options)) as direct,
        running(create_app(TOOLS, mcp_options={"json_response": True}, **options)) as sdk,
    ):
        yield direct, sdk


@pytest.mark.parametrize("version", [LEGACY, MODERN])
@pytest.mark.parametrize("case", [*PLAIN, *OTHERS])
def test_the_direct_path_and_the_sdk_give_the_same_answer(both_paths, monkeypatch, version, case):
    monkeypatch.setenv("SHOP_TOOLS_BASE_URL", "https://shop.invalid")
    answer, was_direct = DirectPath.answer, []

    async def watched(*arguments):
        body = await answer(*arguments)
        was_direct.append(body is not None)
        return body

    monkeypatch.setattr(DirectPath, "answer", watched)
    direct, sdk = (answer_to(site, version, **(PLAIN | OTHERS)[case]) for site in both_paths)
    assert direct == sdk
    assert was_direct == [True] or case in OTHERS
