"""How well each tool matches one step of a request: BM25 over fields, and what verbs mean."""

import difflib
import heapq
import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from .english import ANSWERS, PLAIN_ACTIONS, SYNONYMS
from .profile import Profile
from .request import Step
from .words import stem, term

_CANDIDATES = 40
_ROUGH_CANDIDATES = 200
_SHORTEST_ROOT = 4
_SHORTEST_MISSPELLING = 6
# What a word counts for, when it is not the request's own word for the subject.
_SYNONYM = 0.7
_RELATIVE = 0.6
_ANSWER = 0.5
_OTHER_STEP = 0.25
_COMMON_VERB = 0.5
# Factors on a whole match.
_SUBJECT_UNSAID = 0.4
_ID_UNSAID = 0.8
_WRONG_NUMBER = 0.8
_WRITE_FOR_A_QUESTION = 0.35
_WRONG_WRITE = 0.4
_OTHER_WRITE = 0.75
_READ_FOR_AN_ORDER = 0.5
_WRITE_UNASKED = 0.8
_SAME_VERB = 1.25
_SAME_SPELLING = 0.1


def _thesaurus() -> dict[str, list[str]]:
    synonyms: dict[str, list[str]] = defaultdict(list)
    for group in SYNONYMS:
        for word in group:
            synonyms[stem(word)] += map(stem, group)
    return synonyms


_SYNONYMS = _thesaurus()


@dataclass(slots=True)
class Match:
    """What each of the request's words gives a tool, and a factor for how well it fits."""

    profile: Profile
    parts: dict[str, float]
    fit: float
    # Those of the step's own words that name the tool's subject.
    topics: set[str] = field(default_factory=set)

    @property
    def score(self) -> float:
        return sum(self.parts.values()) * self.fit


class Relevance:
    def __init__(self, profiles: Sequence[Profile]) -> None:
        counts = Counter(one for profile in profiles for one in profile.weights)
        self.rarity = {one: math.log(1 + (len(profiles) + 1) / n) for one, n in counts.items()}
        # Only where the API has both a route for one and a route for all does number matter.
        routes = {(p.api, p.tool.method, p.noun, p.is_item) for p in profiles}
        self._has_twin = {
            p for p in profiles if (p.api, p.tool.method, p.noun, not p.is_item) in routes
        }
        self._profiles = profiles
        self._vocabulary = sorted(counts)
        self._postings: dict[str, dict[Profile, float]] = {one: {} for one in counts}
        for profile in profiles:
            for one, weight in profile.weights.items():
                self._postings[one][profile] = self.rarity[one] * weight / (weight + 1)

    def matches(self, step: Step, others: Sequence[Step]) -> list[Match]:
        """The best tools for `step`. Words of the `others` count a little, for "it" and "them"."""
        wanted = _weighted_words(step, others)
        gains: dict[str, dict[Profile, float]] = {}
        said: dict[str, float] = {}
        topics: dict[str, set[str]] = {}
        for word, weight in wanted.items():
            if readings := {
                one: weight * near for one, near in self._readings(word, weight).items()
            }:
                gains[word] = self._gains(readings)
                if weight == 1 and word not in ANSWERS:
                    topics[word] = set(readings)
                said |= {one: max(said.get(one, 0), min(1, 1.5 * w)) for one, w in readings.items()}
        if not gains and step.action and not any(map(term, step.words)):
            # A bare "delete" names no subject, so every tool of its kind matches.
            gains[step.action] = {p: 1.0 for p in self._profiles if step.action in p.actions}
        # Only the step's own words choose candidates, which keeps a long request quick.
        own = [gain for word, gain in gains.items() if word in step.words]
        totals: dict[Profile, float] = {}
        for gain in own or gains.values():
            for profile, value in gain.items():
                totals[profile] = totals.get(profile, 0) + value
        found = [
            Match(
                profile,
                {word: gain[profile] for word, gain in gains.items() if profile in gain},
                self._subject_fit(profile, step, said) * _action_fit(profile, step),
            )
            for profile in sorted(totals, key=totals.__getitem__, reverse=True)[:_ROUGH_CANDIDATES]
        ]
        best = heapq.nlargest(_CANDIDATES, found, key=lambda match: match.score)
        for match in best:
            subject = match.profile.subject
            match.topics = {w for w, terms in topics.items() if not terms.isdisjoint(subject)}
        return best

    def _readings(self, word: str, weight: float) -> dict[str, float]:
        """The indexed terms that `word` may stand for, and how closely."""
        if word in ANSWERS:
            return {one: _ANSWER for one in map(stem, ANSWERS[word]) if one in self.rarity}
        own = term(word)
        if own is None:
            return {}
        found = dict.fromkeys(self._relatives(own), _RELATIVE)
        found |= dict.fromkeys(_SYNONYMS.get(own, ()), _SYNONYM)
        found[own] = 1.0
        if weight == 1 and self.rarity.keys().isdisjoint(found):
            found = dict.fromkeys(self._respelled(own), _SYNONYM)
        # A rare synonym must not count for more than the word itself.
        ceiling = self.rarity.get(own, math.inf)
        return {
            one: closeness * min(1.0, ceiling / self.rarity[one])
            for one, closeness in found.items()
            if one in self.rarity
        }

    def _relatives(self, own: str) -> list[str]:
        """Terms that extend this one or that it extends, as the stemmer leaves edit and editor."""
        if len(own) < _SHORTEST_ROOT:
            return []
        start = bisect_left(self._vocabulary, own)
        longer = [one for one in self._vocabulary[start : start + 5] if one.startswith(own)]
        shorter = [own[:-cut] for cut in (1, 2, 3) if len(own) - cut > _SHORTEST_ROOT]
        is_known = own in self.rarity
        return [one for one in longer if not is_known or len(one) - len(own) <= 2] + shorter

    def _respelled(self, own: str) -> list[str]:
        if len(own) < _SHORTEST_MISSPELLING:
            return []
        start, end = (bisect_left(self._vocabulary, own[:2] + last) for last in ("", "\uffff"))
        alike = [one for one in self._vocabulary[start:end] if abs(len(one) - len(own)) <= 1]
        return difflib.get_close_matches(own, alike, n=1, cutoff=0.85)

    def _gains(self, readings: dict[str, float]) -> dict[Profile, float]:
        """What one word gives each tool: the most that any of its readings does."""
        commonest, *rest = sorted(readings, key=self.rarity.__getitem__)
        weight = readings[commonest]
        gains = {profile: value * weight for profile, value in self._postings[commonest].items()}
        for one in rest:
            weight = readings[one]
            for profile, value in self._postings[one].items():
                if value * weight > gains.get(profile, 0):
                    gains[profile] = value * weight
        return gains

    def _subject_fit(self, profile: Profile, step: Step, said: dict[str, float]) -> float:
        """A request about an issue matches the words of an issue's comments too, but less well."""
        whole = covered = 0.0
        for one in profile.subject:
            whole += self.rarity[one]
            covered += self.rarity[one] * said.get(one, 0)
        fit = _SUBJECT_UNSAID + (1 - _SUBJECT_UNSAID) * (covered / whole if whole else 1)
        # One id may go unmentioned, as the thing that is named. Each further one is a stretch.
        fit *= _ID_UNSAID ** max(0, sum(kind not in said for kind in profile.needs) - 1)
        if step.several.get(profile.noun) is profile.is_item and profile in self._has_twin:
            fit *= _WRONG_NUMBER
        # Stems lose the difference between one release and all releases.
        return fit * (1 + _SAME_SPELLING * math.sqrt(len(profile.spellings & step.words.keys())))


def _weighted_words(step: Step, others: Sequence[Step]) -> dict[str, float]:
    wanted = {
        word: weight * _OTHER_STEP
        for other in others
        for word, weight in other.words.items()
        if word != other.verb
    }
    wanted |= step.words
    if step.verb and step.action:
        wanted[step.verb] = _COMMON_VERB
    return wanted


def _action_fit(profile: Profile, step: Step) -> float:
    reads = "read" in profile.actions
    if step.verb == profile.verb:
        return _SAME_VERB
    if step.action in profile.actions:
        return 1
    if step.action == "read":
        return _WRITE_FOR_A_QUESTION
    if not step.verb:
        return 1 if reads else _WRITE_UNASKED
    if reads:
        return _READ_FOR_AN_ORDER
    if "delete" in (step.action, *profile.actions):
        return _WRONG_WRITE
    if step.action is None:
        return 1
    # Most verbs, such as "approve" or "attach", create in one API and update in another.
    return _WRONG_WRITE if step.verb in PLAIN_ACTIONS and step.verb != "put" else _OTHER_WRITE
