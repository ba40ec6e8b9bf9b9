"""Which tools find the ids that other tools need. Links never cross from one API to another."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from .profile import Profile

# A search that returns this many kinds of thing probably finds those that it does not mention too.
_KINDS_OF_A_GENERAL_SEARCH = 3


class Links:
    def __init__(self, profiles: Sequence[Profile]) -> None:
        self._sources: dict[tuple[object, str], list[Profile]] = defaultdict(list)
        self._readers: dict[tuple[object, str], list[Profile]] = defaultdict(list)
        for profile in sorted(profiles, key=lambda p: (len(p.needs), not p.is_lookup)):
            for kind in profile.yields.keys() - profile.needs:
                self._sources[profile.api, kind].append(profile)
            if profile.needs and "read" in profile.actions:
                self._readers[profile.api, profile.needs[-1]].append(profile)
        # Counted without nested things, which would make any parent seem the main subject.
        demand = Counter((p.api, p.needs[0]) for p in profiles if len(p.needs) == 1)
        most = {api: count for (api, _), count in reversed(demand.most_common())}
        self._prominence = {key: count / most[key[0]] for key, count in demand.items()}
        self._searches = sorted(
            (profile for profile in profiles if profile.is_search),
            key=lambda p: -max((demand[p.api, k] * v for k, v in p.yields.items()), default=0),
        )

    def prominence(self, api: object, kind: str) -> float:
        """From 0 to 1, how much of the API is about this kind of thing."""
        return self._prominence.get((api, kind), 0)

    def sources(self, api: object, kind: str) -> list[Profile]:
        """The tools that return things of this kind without being given one."""
        return self._sources.get((api, kind), [])

    def readers(self, api: object, kind: str) -> list[Profile]:
        """The tools that read something about one such thing, its own record first."""
        return self._readers.get((api, kind), [])

    def searches(self, near: Profile | None) -> list[Profile]:
        """Search tools, first those for the kind of thing that most tools take."""
        return [search for search in self._searches if near is None or search.api == near.api]

    def general_searches(self, near: Profile) -> list[Profile]:
        return [p for p in self.searches(near) if len(p.yields) >= _KINDS_OF_A_GENERAL_SEARCH]
