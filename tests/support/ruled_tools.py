"""The shop's tools with rules. `tests.support.shop` has their API."""

from tests.support.shop_tools import declare
from toolnexus_runtime import Budget, Condition, Registry

AMOUNT = {"amount": {"type": "number"}}
WRITES = Budget(limit=3, per="1h", name="writes")

registry = Registry(
    [
        declare("get_order", "GET", "/orders/{order_id}"),
        declare(
            "refund",
            "POST",
            "/refunds/{order_id}",
            rules={
                "confirm_when": Condition(
                    "args.amount > 100", message="Large refunds are checked."
                ),
                "deny_when": "has(args.amount) && args.amount > 5000",
                "budget": {"total": "args.amount", "limit": 500, "per": "24h"},
            },
            **AMOUNT,
        ),
        declare("update_order", "PATCH", "/orders/{order_id}", rules={"budget": WRITES}),
        declare("ship", "POST", "/shipments/{order_id}", timeout=0.5, rules={"budget": WRITES}),
    ]
)
