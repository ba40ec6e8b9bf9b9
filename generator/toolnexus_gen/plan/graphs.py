"""Walk graphs that may be large, deep and circular, in linear time and without recursion."""

import heapq
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Generic, TypeVar

Node = TypeVar("Node", bound=Hashable)


def post_order(
    starts: Iterable[Node], edges_of: Callable[[Node], Iterable[Node]]
) -> Iterator[Node]:
    """Everything reachable, each after what it points to."""
    seen = set()
    stack: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(starts))]
    while stack:
        node, rest = stack[-1]
        for following in rest:
            if following not in seen:
                seen.add(following)
                stack.append((following, iter(edges_of(following))))
                break
        else:
            stack.pop()
            if node is not None:
                yield node


def components(edges: Mapping[Node, Sequence[Node]]) -> list[list[Node]]:
    """The groups of nodes that all reach each other, each after those that it points to.

    This is Kosaraju's algorithm.
    """
    users: dict[Node, list[Node]] = {node: [] for node in edges}
    for node, targets in edges.items():
        for target in targets:
            users[target].append(node)
    placed: set[Node] = set()
    groups = []
    for start in reversed(list(post_order(edges, edges.__getitem__))):
        if start not in placed:
            group = list(post_order([start], lambda n: (u for u in users[n] if u not in placed)))
            placed.update(group)
            groups.append(group)
    return groups[::-1]


def in_cycles(edges: Mapping[Node, Sequence[Node]]) -> set[Node]:
    """The nodes that can reach themselves."""
    cycles = (group for group in components(edges) if group[1:] or group[0] in edges[group[0]])
    return {node for group in cycles for node in group}


class Nearest(Generic[Node]):
    """Finds the shortest way to a goal. All its searches together look at each node once."""

    def __init__(
        self, edges_of: Callable[[Node], Sequence[Node]], is_goal: Callable[[Node], object]
    ) -> None:
        self._edges_of, self._is_goal = edges_of, is_goal
        self._edges: dict[Node, Sequence[Node]] = {}
        self._distances: dict[Node, int] = {}

    def distance_from(self, start: Node) -> int | None:
        self._explore(start)
        return self._distances.get(start)

    def way_from(self, start: Node, longest: int) -> list[Node]:
        """The nodes from `start` to a goal, by the earliest edges. Empty if none is that near."""
        distance = self.distance_from(start)
        if distance is None or distance > longest:
            return []
        way = [start]
        for left in reversed(range(distance)):
            way.append(next(n for n in self._edges[way[-1]] if self._distances.get(n) == left))
        return way

    def _explore(self, start: Node) -> None:
        def unexplored(node: Node) -> Iterator[Node]:
            self._edges[node] = self._edges_of(node)
            return (target for target in self._edges[node] if target not in self._edges)

        new = [] if start in self._edges else list(post_order([start], unexplored))
        # No node that was explored before leads to a new one, so its distance is final.
        users: dict[Node, list[int]] = {}
        waiting = [(0, index) for index, node in enumerate(new) if self._is_goal(node)]
        for index, node in enumerate(new):
            for target in self._edges[node]:
                users.setdefault(target, []).append(index)
                if target in self._distances:
                    heapq.heappush(waiting, (self._distances[target] + 1, index))
        while waiting:
            distance, index = heapq.heappop(waiting)
            if new[index] not in self._distances:
                self._distances[new[index]] = distance
                for user in users.get(new[index], ()):
                    heapq.heappush(waiting, (distance + 1, user))
