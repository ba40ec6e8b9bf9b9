"""Rank tools by the words that they share with a request."""

import re
from collections.abc import Iterable

from ...tool import Tool


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))


class SearchIndex:
    def __init__(self, tools: Iterable[Tool]) -> None:
        self._tools = [(tool, _words(f"{tool.name} {tool.description[:200]}")) for tool in tools]

    def search(self, query: str, limit: int) -> list[Tool]:
        wanted = _words(query)
        ranked = sorted(self._tools, key=lambda entry: -len(entry[1] & wanted))
        return [tool for tool, words in ranked[:limit] if words & wanted]
