"""Pick tools one at a time. Each pick makes its like less useful, and its helpers more so.

A tool's value is on a scale where the best match for a step is worth 1.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field

from .english import PEOPLE
from .links import Links
from .profile import Profile
from .relevance import Match
from .request import Request
from .words import SELF_TERM, stem, term

# Factors on a match.
_WORD_ALREADY_SERVED = 0.75
_SECOND_WRITE = 0.7
_LATER_STEP = 0.95
_OTHER_API = 0.5
_IGNORES_THE_NAME = 0.45
_IGNORES_THE_ID = 0.7
_MINOR_KIND = 0.1
# What a helper is worth, as a share of the tool that it helps.
_SOURCE_OF_NAMED = 1.0
_SOURCE_OF_UNNAMED = 0.6
_SECOND_SOURCE = 0.45
_OUTER_ID = 0.8
_RECORD_FOR_UNKNOWN_WORD = 0.5
_ANY_READER = 0.2
# What a search is worth before any tool asks for it.
_FIRST_SEARCH = 0.75
_FURTHER_SEARCHES = (0.4, 0.35, 0.25)
_SEARCH_FOR_PERSON = 0.75
_OVERLOOKED_WORD = 0.5
_BOTH_MATCH_AND_HELPER = 0.2


@dataclass(slots=True)
class _Step:
    matches: list[Match]
    scale: float
    worth: dict[str, float] = field(default_factory=dict)
    has_write: bool = False

    def value(self, match: Match) -> float:
        value = sum(part * self.worth.get(word, 1) for word, part in match.parts.items())
        repeats = self.has_write and "read" not in match.profile.actions
        return value * match.fit * self.scale * (_SECOND_WRITE if repeats else 1)

    def overlooked(self) -> Iterator[Profile]:
        """The best tool for each word that no pick has matched, however the rest outweigh it."""
        best: dict[str, Match] = {}
        for match in self.matches:
            for word in match.topics - self.worth.keys():
                known = best.setdefault(word, match)
                if match.parts[word] * match.fit > known.parts[word] * known.fit:
                    best[word] = match
        return (match.profile for match in best.values())

    def serve(self, profile: Profile) -> None:
        match = next((match for match in self.matches if match.profile is profile), None)
        if match is None:
            return
        share = match.score / self.matches[0].score
        self.has_write |= "read" not in profile.actions and share > 0.9
        for word, part in match.parts.items():
            served = share * part / max(other.parts.get(word, 0) for other in self.matches)
            self.worth[word] = self.worth.get(word, 1) * (1 - (1 - _WORD_ALREADY_SERVED) * served)


class Choice:
    def __init__(self, links: Links, request: Request, steps: list[list[Match]]) -> None:
        self.taken: dict[Profile, float] = {}
        self._links = links
        self._request = request
        self._steps = [
            _Step(matches, _LATER_STEP**position / matches[0].score)
            for position, matches in enumerate(steps)
            if matches
        ]
        self._helpers: dict[Profile, float] = {}
        self._at_first = self._matching()
        matched = {word for matches in steps for match in matches for word in match.parts}
        said = {word for step in request.steps for word, w in step.words.items() if w == 1}
        # A word that no tool has is a name in lower case, or a field of some record.
        self._has_unknown_word = any(map(term, said - matched))
        self._is_about_caller = "my" in said
        self._searches: list[Profile] = []
        if request.has_name:
            self._expect_searches(max(self._at_first, key=self._at_first.__getitem__, default=None))

    def best(self) -> tuple[Profile, float] | None:
        values = self._matching()
        if self.taken or not values:
            for profile, helping in self._helping().items():
                low, high = sorted((values.get(profile, 0), helping))
                values[profile] = high + _BOTH_MATCH_AND_HELPER * low
        left = (pair for pair in values.items() if pair[0] not in self.taken)
        return max(left, key=lambda pair: pair[1], default=None)

    def take(self, profile: Profile, value: float) -> None:
        self.taken[profile] = value = min(value, 1.0)
        for step in self._steps:
            step.serve(profile)
        for depth, kind in enumerate(reversed(profile.needs)):
            if kind not in self._request.given:
                self._want_sources(profile, kind, value * _OUTER_ID**depth)
        if profile.yields and (self._request.has_name or self._has_unknown_word):
            self._want_readers(profile, value)

    def _matching(self) -> dict[Profile, float]:
        values: dict[Profile, float] = {}
        apis = {profile.api for profile in self.taken}
        for step in self._steps:
            for match in step.matches:
                profile, value = match.profile, step.value(match)
                if apis and profile.api not in apis:
                    value *= _OTHER_API
                if self._request.has_name:
                    value *= self._fit_for_a_name(profile)
                if self._request.given and self._request.given.isdisjoint(profile.needs):
                    value *= _IGNORES_THE_ID
                values[profile] = max(value, values.get(profile, 0))
        return values

    def _fit_for_a_name(self, profile: Profile) -> float:
        """A name is most likely of the kind that most tools take, and no use to a fixed list."""
        if profile.needs:
            return 1 - _MINOR_KIND * (1 - self._links.prominence(profile.api, profile.needs[0]))
        return _IGNORES_THE_NAME if "read" in profile.actions and not profile.is_search else 1

    def _helping(self) -> dict[Profile, float]:
        has_search = any(profile.is_search for profile in self.taken)
        guesses = _FURTHER_SEARCHES if has_search else (_FIRST_SEARCH,)
        helping = dict(zip(self._searches, guesses, strict=False))
        apis = {profile.api for profile in self.taken}
        for step in self._steps:
            overlooked = (profile for profile in step.overlooked() if profile.api in apis)
            helping = dict.fromkeys(overlooked, _OVERLOOKED_WORD) | helping
        return helping | {p: max(v, helping.get(p, 0)) for p, v in self._helpers.items()}

    def _want(self, profile: Profile, value: float) -> None:
        self._helpers[profile] = max(value, self._helpers.get(profile, 0))

    def _expect_searches(self, near: Profile | None) -> None:
        self._searches = self._links.searches(near)
        if self._request.names_person:
            kinds = [stem(word) for word in PEOPLE]
            for_people = (p for p in self._searches if any(p.yields.get(k) == 1 for k in kinds))
            if search := min(for_people, key=lambda p: len(p.subject), default=None):
                self._want(search, _SEARCH_FOR_PERSON)

    def _want_sources(self, user: Profile, kind: str, value: float) -> None:
        sources = self._links.sources(user.api, kind)
        if not sources and self._request.has_name:
            sources = self._links.general_searches(user)
        value *= _SOURCE_OF_NAMED if self._request.has_name else _SOURCE_OF_UNNAMED
        ranked = heapq.nlargest(2, sources, key=lambda p: self._suitability(p, user, kind))
        for source, share in zip(ranked, (1, _SECOND_SOURCE), strict=False):
            self._want(source, value * share)

    def _suitability(self, source: Profile, user: Profile, kind: str) -> float:
        """A source should return that kind, suit the request's words and need no further ids."""
        value = source.yields.get(kind, 0.5) + 0.7 * self._at_first.get(source, 0)
        if source.is_search:
            value += 0.8 if self._request.has_name else 0.3 if self._has_unknown_word else 0.1
        if self._is_about_caller and SELF_TERM in source.subject:
            value += 0.5
        value += sum(0.2 if need in user.needs else -0.3 for need in source.needs)
        return value + 0.3 * (source in self.taken) - 0.05 * len(source.subject)

    def _want_readers(self, source: Profile, value: float) -> None:
        kind = max(source.yields, key=source.yields.__getitem__)
        for reader in self._links.readers(source.api, kind)[:3]:
            holds_answer = reader.is_lookup and self._has_unknown_word
            self._want(reader, value * (_RECORD_FOR_UNKNOWN_WORD if holds_answer else _ANY_READER))
