"""The metrics that are read from the store at each scrape, and so are alike on every server."""

import time
from collections.abc import Iterable

from prometheus_client.metrics_core import GaugeMetricFamily, Metric

from ..gateway.policy import budget_key
from ..gateway.principal import Principal
from ..storage.store import Store, StoreUnavailable, Transaction
from ..tools.toolset import ToolSet


async def stored_metrics(
    store: Store, tools: ToolSet, callers: Iterable[Principal]
) -> list[Metric]:
    up = "toolnexus_store_up", "Whether the store answered this scrape."
    try:
        # A server that has stored nothing yet should leave no file behind.
        pending, age, accounts = await store.read(_read) if store.exists() else (0, 0, [])
    except StoreUnavailable:
        return [GaugeMetricFamily(*up, value=0)]
    return [
        GaugeMetricFamily(*up, value=1),
        GaugeMetricFamily("toolnexus_approvals_pending", "Calls that await a decision.", pending),
        GaugeMetricFamily(
            "toolnexus_approvals_oldest_pending_seconds", "How long the oldest has waited.", age
        ),
        *_budgets(tools, callers, accounts),
    ]


def _read(transaction: Transaction) -> tuple[int, float, list[tuple[str, float]]]:
    now = time.time()
    pending, oldest = transaction.execute(
        "SELECT count(*), min(created_at) FROM toolnexus_approvals "
        "WHERE status = 'pending' AND deadline > ?",
        now,
    ).rows[0]
    accounts = transaction.execute(
        "SELECT account, sum(amount) FROM toolnexus_spending WHERE deadline > ? GROUP BY account",
        now,
    ).rows
    return pending, max(0, now - oldest) if pending else 0, accounts


def _budgets(
    tools: ToolSet, callers: Iterable[Principal], accounts: list[tuple[str, float]]
) -> list[Metric]:
    """Callers are no label, since an issuer of tokens can name any number of them."""
    most: dict[str, float] = {}
    for account, amount in accounts:
        key = account.partition(":")[0]
        most[key] = max(most.get(key, 0), amount)
    rules = [tool.rules for tool in tools]
    rules += [own for caller in callers for own in dict(caller.rules).values()]
    labels = ["name", "budget"]
    limit = GaugeMetricFamily("toolnexus_budget_limit", "What a budget allows.", labels=labels)
    spent = GaugeMetricFamily(
        "toolnexus_budget_spent", "The most that one caller has spent of it.", labels=labels
    )
    budgets = {(one.name or "", str(one)): one for each in rules for one in each.budget}
    for values, budget in budgets.items():
        limit.add_metric(values, budget.limit)
        spent.add_metric(values, most.get(budget_key(budget), 0))
    return [limit, spent]
