"""A small package of tools for the server's tests. `tests.support.shop` has its API."""

import os

from toolnexus_runtime import BaseUrl, Bearer, Registry, http_tool

BASE_URL = BaseUrl(env="SHOP_TOOLS_BASE_URL")
# Stands for a package that was generated again from a changed document.
ORDER = os.environ.get("SHOP_ORDER_PATH", "/orders/{order_id}")


def declare(name, method, path, confirm=False, timeout=None, rules=None, **more):
    schema = {
        "type": "object",
        "properties": {"order_id": {"type": "string"}, **more},
        "required": ["order_id"],
        "additionalProperties": False,
    }
    return http_tool(
        name=name,
        description=name.replace("_", " ").capitalize() + ".",
        method=method,
        url=BASE_URL + path,
        auth=Bearer("SHOP_TOOLS_AUTH_TOKEN"),
        input_schema=schema,
        timeout=timeout,
        confirm=confirm,
        tags=["orders" if path.startswith(ORDER) else "other"],
        **rules or {},
    )


registry = Registry(
    [
        declare("get_order", "GET", ORDER),
        declare("update_order", "PATCH", ORDER, note={}),
        declare("delete_order", "DELETE", ORDER, confirm=True),
        declare("refund", "POST", "/refunds/{order_id}", True, cents={"type": "integer"}, note={}),
        declare("ship", "POST", "/shipments/{order_id}", timeout=0.05),
    ]
)
