import base64
import json

import pytest
from openapi_spec_validator import validate

from tests.support.serving import AGENT, eventually
from tests.support.shop import API_TOKEN, park_over_rest
from tests.support.shop_tools import registry
from tests.support.upstream import Reply
from toolnexus_runtime.server.rest.app import RestApp
from toolnexus_runtime.service import Service

DEEP = b'{"arguments":{"order_id":"1","note":' + b"[" * 50_000 + b"]" * 50_000 + b"}}"
BAD_BODIES = {
    "cut short": b'{"arguments":',
    "not an object": b"[]",
    "not UTF-8": b'{"arguments":{"order_id":"\xff"}}',
    "half a surrogate pair": b'{"arguments":{"order_id":"\\ud800"}}',
    "NaN": b'{"arguments":{"order_id":NaN}}',
    "a huge integer": b'{"arguments":{"note":' + b"9" * 50_000 + b"}}",
    "deep": DEEP,
    "a wrong type": b'{"arguments":[1],"approved":"yes","wait_seconds":{},"edited_arguments":1}',
    "an unknown field": b'{"order_id":"1"}',
}
POSTS = [
    "/tools/refund/invoke",
    *(f"/approvals/x/{end}" for end in ("decide", "preview", "resume")),
]


def test_tools_are_listed_with_their_descriptors(agent):
    listing = agent.get("/tools").json
    assert listing["version"] == "1"
    assert [tool["name"] for tool in listing["tools"]] == registry.names()
    described = agent.get("/tools/delete_order").json
    assert described in listing["tools"]
    assert described["input_schema"] == registry["delete_order"].input_schema
    assert (described["approval"], described["requires_approval"]) == ("always", True)
    assert (described["kind"], described["parallel_safe"]) == ("http", False)


def test_the_list_can_be_filtered(agent):
    assert [t["name"] for t in agent.get("/tools?tags=other,x").json["tools"]] == ["refund", "ship"]
    assert agent.get("/tools?kinds=function").json["tools"] == []


@pytest.mark.parametrize(
    ("shape", "key"),
    [("openai", "function"), ("anthropic", "input_schema"), ("gemini", "parameters")],
)
def test_the_list_comes_in_a_providers_shape(agent, shape, key):
    assert all(key in tool for tool in agent.get(f"/tools?shape={shape}").json["tools"])


def test_an_unchanged_list_is_not_sent_again(agent):
    known = {"If-None-Match": agent.get("/tools").headers["ETag"]}
    again = agent.get("/tools", known)
    assert (again.status, again.body) == (304, b"")
    assert agent.get("/tools?shape=openai", known).status == 200


def test_a_call_carries_the_apis_credential_and_never_the_callers(agent, shop):
    order = shop.order()
    answer = agent.post("/tools/get_order/invoke", {"arguments": order}, {"X-Run-Id": "run-1"}).json
    assert json.loads(answer["result"])["path"] == f"/orders/{order['order_id']}"
    assert (answer["status"], answer["run_id"], answer["cached"]) == ("ok", "run-1", False)
    assert answer["metadata"] == {"status": 200}
    (request,) = shop.hits(order)
    assert request.headers["Authorization"] == f"Bearer {API_TOKEN}"
    assert AGENT not in str(request.headers)


@pytest.mark.parametrize(
    ("fields", "headers", "thread_id"),
    [
        ({}, {}, None),
        ({}, {"X-Thread-Id": "header"}, "header"),
        ({}, {"X-Thread-Id": "first", "x-thread-id": "second"}, "first"),
        ({"thread_id": "body"}, {"X-Thread-Id": "header"}, "body"),
    ],
)
def test_the_thread_id_is_the_bodys_or_the_first_headers(
    agent, reviewer, shop, fields, headers, thread_id
):
    body = {"arguments": shop.order(), **fields}
    parked = agent.post("/tools/delete_order/invoke", body, headers).json
    approval = reviewer.get(f"/approvals/{parked['approval_id']}").json
    assert approval["context"]["thread_id"] == thread_id


def test_binary_content_is_base64(agent, shop):
    order = shop.order(Reply(body=b"%PDF\xff", headers={"Content-Type": "application/pdf"}))
    (part,) = agent.invoke("get_order", order).json["parts"]
    assert (part["media_type"], base64.b64decode(part["base64"])) == (
        "application/pdf",
        b"%PDF\xff",
    )


def test_a_failure_of_the_api_is_a_502_with_its_text(agent, shop):
    answer = agent.invoke("get_order", shop.order(Reply(404, "no such order")))
    assert answer.problem == (502, "tool-error")
    assert (answer.json["detail"], answer.json["tool"]) == ("HTTP 404: no such order", "get_order")


def test_a_time_out_is_a_504_that_says_the_outcome_is_unknown(agent, shop):
    order = shop.order(held=True)
    answer = agent.invoke("ship", order)
    shop.release(order)
    assert answer.problem == (504, "tool-timeout")
    assert answer.json["outcome_unknown"] is True


def test_bad_arguments_are_named(agent):
    answer = agent.invoke("get_order", {"orderid": "1"})
    assert answer.problem == (422, "tool-args-invalid")
    assert "did you mean 'order_id'" in answer.json["detail"]


@pytest.mark.parametrize(
    ("route", "expected"),
    [
        ("POST /tools/get_orders/invoke", (404, "tool-not-found")),
        ("GET /tools/%00%ff", (404, "tool-not-found")),
        ("GET /tools/", (404, "not-found")),
        ("DELETE /tools", (405, "method-not-allowed")),
        ("GET /tools?shape=other", (400, "bad-request")),
        ("GET /approvals/%00'", (404, "approval-not-found")),
        ("GET /approvals?status=lost", (400, "bad-request")),
        ("GET /approvals?cursor=nan", (400, "bad-request")),
        ("GET /approvals?limit=many", (400, "bad-request")),
        ("POST /approvals/x/decide", (400, "bad-request")),
    ],
)
def test_a_wrong_request_gets_a_problem(agent, route, expected):
    assert agent.request(*route.split()).problem == expected


@pytest.mark.parametrize("body", BAD_BODIES.values(), ids=BAD_BODIES)
def test_a_bad_body_is_a_400(reviewer, body):
    assert {reviewer.post(path, body).problem for path in POSTS} == {(400, "bad-request")}
    assert reviewer.post("/mcp", body, {"Accept": "application/json"}).status == 400


def test_any_depth_is_handled_or_refused(agent, reviewer, shop):
    for depth in (100, 190, 197, 198, 199, 200, 260):
        note = json.loads("[" * depth + "]" * depth)
        answer = agent.invoke("refund", {**shop.order(), "note": note})
        assert answer.status in (202, 400, 422), answer.body
        if answer.status == 202:
            assert reviewer.decide(answer.json["approval_id"]).status == 200


def test_a_number_that_json_cannot_write_back_is_not_parked(agent):
    answer = agent.post("/tools/refund/invoke", b'{"arguments":{"order_id":"1","note":1e999}}')
    assert answer.problem == (422, "tool-args-invalid")


def test_a_body_must_be_json(agent):
    answer = agent.post("/tools/get_order/invoke", b"{}", {"Content-Type": "text/plain"})
    assert answer.problem == (415, "unsupported-media-type")


@pytest.mark.parametrize("path", [*POSTS, "/mcp"])
def test_an_oversized_body_is_refused_with_the_limits_name(agent, path):
    declared = agent.post(path, None, {"Content-Length": str(8 * 1024 * 1024 + 1)})
    chunked = agent.post(path, iter([b" " * 1024 * 1024] * 9))
    for answer in (declared, chunked):
        assert answer.problem == (413, "payload-too-large")
        assert "max_request_bytes" in answer.json["detail"]


def test_the_openapi_document_is_valid_and_has_every_route(agent):
    document = agent.get("/openapi.json").json
    validate(document)
    routes = {route.path for route in RestApp(Service(registry, {}, rest=True)).routes}
    assert set(document["paths"]) == routes - {"/openapi.json"} | {"/healthz", "/readyz"}


def test_each_call_and_decision_has_one_audit_line_without_values(public, agent, reviewer, shop):
    order, before = shop.order(), len(public.audit)
    agent.invoke("get_order", order)
    agent.call("get_order", {"wrong": order["order_id"]})
    approval_id = park_over_rest(agent, order)
    agent.decide(approval_id)
    reviewer.decide(approval_id, reason=order["order_id"])
    lines = eventually(lambda: public.audit[before:])
    assert [(line["event"], line.get("tool"), line["outcome"]) for line in lines] == [
        ("call", "get_order", "ok"),
        ("call", "get_order", "tool-args-invalid"),
        ("call", "delete_order", "approval-pending"),
        ("decision", None, "forbidden"),
        ("run", "delete_order", "ok"),
        ("decision", "delete_order", "ok"),
    ]
    assert (lines[0]["caller"], lines[0]["status"]) == ("hosted-agent", 200)
    assert (lines[-1]["reviewer"], lines[-1]["approval_id"]) == ("reviewer", approval_id)
    assert all(line["duration_ms"] >= 0 for line in lines)
    for secret in (order["order_id"], AGENT, API_TOKEN, "Traceback"):
        assert secret not in public.log
