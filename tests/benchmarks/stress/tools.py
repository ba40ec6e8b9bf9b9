"""A tool of each kind, for the API in `api.py`."""

from toolnexus_runtime import BaseUrl, Paging, Registry, http_tool

BASE_URL = BaseUrl(env="STRESS_BASE_URL")
TEXT, WHOLE, NUMBER = {"type": "string"}, {"type": "integer"}, {"type": "number"}
ROW = {"type": "object", "properties": {"id": WHOLE, "price": NUMBER, "name": TEXT}}
READ = {"key": TEXT, "size": WHOLE, "page": WHOLE, "pages": WHOLE}
WORK = {"key": TEXT, "seconds": NUMBER}
WRITE = WORK | {
    "text": TEXT,
    "amount": WHOLE,
    "rows": {"type": "array", "items": ROW},
    # A matcher that backtracks takes exponential time over each of these patterns.
    "title": TEXT | {"pattern": r"^(\w+ ?)*$"},
    "labels": {"type": "array", "items": TEXT | {"pattern": r"^(?!_)(\w+ ?)*(?<!_)$"}},
}


def declare(name, method, path, properties, **options):
    return http_tool(
        name=name,
        description=name.replace("_", " ").capitalize() + ".",
        method=method,
        url=BASE_URL + path,
        query=list(WORK),
        input_schema={"type": "object", "properties": properties, "additionalProperties": False},
        timeout=120,
        **options,
    )


registry = Registry(
    [
        declare("read", "GET", "/items", READ),
        declare("list_items", "GET", "/items", READ, paging=Paging("link", items="items")),
        declare("download", "GET", "/file", READ),
        declare("wait", "GET", "/work", WORK),
        declare("write", "POST", "/work", WRITE),
        declare("delete", "POST", "/work", WRITE, confirm=True),
        declare("check", "POST", "/work", WRITE, deny_when="args.rows.exists(r, r.price > 100.0)"),
        declare(
            "pay",
            "POST",
            "/work",
            WRITE,
            confirm_when="args.amount > 100",
            deny_when="args.amount > 5000",
            budget={"total": "args.amount", "limit": 10**9, "per": "5s"},
        ),
    ]
)
