"""How an operation gives its items a page at a time."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Literal, get_args

Style = Literal["link", "next-url", "cursor", "last-id", "page", "offset"]

HEADER = "header:"


@dataclass(frozen=True, slots=True)
class Paging:
    """`items`, `next`, `more`, `total` and `pages` are JMESPath expressions over a page's JSON.
    All but `items` may instead be `header:Name`.

    style: "link" follows the Link header and "next-url" the URL at `next`. "cursor" and "last-id"
        send the value at `next`. "page" adds one, and "offset" the number of items.
    argument: the one that carries the position. Dots lead into an object. Links need none.
    items: the page's list.
    more: false on the last page.
    total, pages: how many items, or pages, there are in all.
    first: the number of the first page, by default 1, or the offset of the first item, by default 0.
    """

    style: Style
    _: KW_ONLY
    argument: str | None = None
    items: str = "@"
    next: str | None = None
    more: str | None = None
    total: str | None = None
    pages: str | None = None
    first: int | None = None

    def __post_init__(self) -> None:
        if self.style not in get_args(Style):
            raise ValueError(f"Paging: the style is one of {', '.join(get_args(Style))}.")
        if not self.argument and self.style not in ("link", "next-url"):
            raise ValueError(f"Paging: the style {self.style} needs `argument`.")
        if not self.next and self.style in ("next-url", "cursor", "last-id"):
            raise ValueError(f"Paging: the style {self.style} needs `next`.")

    def as_json(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value is not None}
