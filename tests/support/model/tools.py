"""The tools that the model's servers have. `tests.support.shop` declares their like."""

from tests.support.model.promises import ASK_ABOVE, BUDGET, DENY_ABOVE
from tests.support.shop_tools import declare
from toolnexus_runtime import Registry

AMOUNT = {"type": "integer"}
RULES = {"confirm_when": f"args.amount > {ASK_ABOVE}", "deny_when": f"args.amount > {DENY_ABOVE}"}
METERED = RULES | {"budget": {"total": "args.amount", "limit": BUDGET, "per": "24h"}}

registry = Registry(
    [
        declare("ship", "POST", "/ship/{order_id}", rules=RULES, amount=AMOUNT),
        declare("pay", "POST", "/pay/{order_id}", rules=METERED, amount=AMOUNT),
    ]
)
