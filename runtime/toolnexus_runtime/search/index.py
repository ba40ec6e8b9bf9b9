"""The index: everything that is worked out once about a set of tools."""

from collections import defaultdict
from collections.abc import Iterable

from ..tools.tool import Tool
from .choice import Choice
from .english import FILLERS
from .links import Links
from .profile import Profile, profile_of
from .relevance import Relevance
from .request import read_request
from .words import words

_LONGEST_QUERY = 600


class SearchIndex:
    def __init__(self, tools: Iterable[Tool]) -> None:
        profiles = [profile_of(tool) for tool in tools]
        self._relevance = Relevance(profiles)
        self._links = Links(profiles)
        writes = (profile for profile in profiles if "read" not in profile.actions)
        self._verbs = {profile.verb for profile in writes} - FILLERS
        self._exact: dict[str, list[Profile]] = defaultdict(list)
        for profile in profiles:
            tool = profile.tool
            self._exact["_".join(words(tool.name))].append(profile)
            if tool.path:
                self._exact[tool.path.lower()].append(profile)
                self._exact[f"{tool.method} {tool.path}".lower()].append(profile)

    def search(self, query: str, limit: int) -> list[Tool]:
        """Up to `limit` tools, best first."""
        query = query.strip()[:_LONGEST_QUERY]
        request = read_request(query, self._verbs, self._relevance.rarity)
        steps = [
            self._relevance.matches(step, request.steps[:position])
            for position, step in enumerate(request.steps)
        ]
        choice = Choice(self._links, request, steps)
        exact = self._exact.get(query.lower()) or self._exact.get("_".join(words(query)), [])
        for profile in exact[:limit]:
            choice.take(profile, 1.0)
        while len(choice.taken) < limit and (best := choice.best()):
            choice.take(*best)
        return [profile.tool for profile in choice.taken]
