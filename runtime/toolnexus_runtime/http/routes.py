"""Find the other operations that a call's path values would send its request to.

`POST /orders/{id}` with the id "purge" is the very request of `POST /orders/purge`. Servers differ
in how they read a path, so a route counts as reached if any common reading of the path matches it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple
from urllib.parse import unquote

from ..errors import CallError
from ..tools.tool import Arguments, Tool
from ..tools.variables import Env, Variables
from .declare import HttpTool
from .endpoint import BaseUrl
from .styles import path_text
from .template import IN_PATH, PLACEHOLDER, RequestTemplate

# In a route, these stand for a value within one segment, and for one that may span several.
_VALUE, _SPANNING = "\x01", "\x02"
# A value that spells nothing.
_NEUTRAL = "\x00"
_HOST_AND_PATH = re.compile(r"(?:\w+://)?(?:[^/]*@)?([^/]*)(.*)", re.DOTALL)
_PLAIN = re.compile(r"[\w/-]*", re.ASCII)
_WORD = re.compile(r"[\w-]+", re.ASCII)
_SLASH = re.compile(r"[/\\]")
# Servlet containers drop `;...`, and a proxy that decodes the path may cut it at `?` or `#`.
_PARAMETERS = re.compile(r"[;?#].*", re.DOTALL)
# Rails and others take these for the format of the reply.
_FORMAT = re.compile(r"\.(json|xml|html|csv|ya?ml)$")


class Route(NamedTuple):
    """An operation's method and path. `tool` is None if it has no tool."""

    method: str
    path: str
    tool: HttpTool | None


class _Node:
    """A segment in the tree of routes. One that `repeats` takes any number of further segments."""

    __slots__ = ("has_tool", "literals", "patterns", "repeats", "routes")

    def __init__(self, repeats: bool = False) -> None:
        self.literals: dict[str, _Node] = {}
        self.patterns: dict[tuple[tuple[str, ...], bool], _Node] = {}
        self.repeats = repeats
        self.has_tool = False
        self.routes: dict[str, Route] = {}

    def child(self, segment: str) -> "_Node":
        repeats = segment.endswith(_SPANNING)
        if not repeats and _VALUE not in segment:
            return self.literals.setdefault(segment, _Node())
        pieces = tuple(segment.replace(_SPANNING, _VALUE).split(_VALUE))
        return self.patterns.setdefault((pieces, repeats), _Node(repeats))

    def routes_at(self, segments: Iterable[str]) -> Iterator[Route]:
        nodes = {self}
        for segment in segments:
            nodes = {after for node in nodes for after in node._after(segment)}
            if not nodes:
                return
        for node in nodes:
            yield from node.routes.values()

    def _after(self, segment: str) -> Iterator["_Node"]:
        if self.repeats:
            yield self
        if segment in self.literals:
            yield self.literals[segment]
        for (pieces, _), node in self.patterns.items():
            if _fits(segment, pieces):
                yield node


class RouteTable:
    """The routes of some tools, and their `other_routes`. Of two equal tools, the first counts."""

    def __init__(self, tools: Iterable[Tool]) -> None:
        self._roots: dict[tuple[str, str], _Node] = {}
        self._addresses: dict[int, str] = {}
        # By a tool's name, the routes that it overlaps whatever its values are.
        self._overlapped: dict[str, set[Route]] = {}
        # Every segment of any route that an ordinary value could equal, or fit.
        self._words: set[str] = set()
        self._word_patterns: set[tuple[str, ...]] = set()
        http_tools = [tool for tool in tools if isinstance(tool, HttpTool)]
        for tool in http_tools:
            self._add_tool(tool)
        # The tools of a package share one list.
        lists = {(id(t.other_routes), self._base_of(t.declaration)): t for t in http_tools}
        for (_, (host, base)), tool in lists.items():
            for line in tool.other_routes:
                method, _, path = line.partition(" ")
                path = re.split("[?#]", path)[0]
                marked = PLACEHOLDER.sub(lambda m: _SPANNING if m[1][-1] == "+" else _VALUE, path)
                for node in self._nodes(method.upper(), host, f"{base}/{marked}"):
                    # Another package of the same API may have a tool for it.
                    if not node.has_tool:
                        node.routes[""] = Route(method.upper(), path, None)

    def spelled_by(self, tool: Tool, args: Arguments) -> list[Route]:
        """The routes that this call matches only because of its path values, most specific first."""
        if not isinstance(tool, HttpTool) or "{" not in tool.declaration.target[0]:
            return []
        declared = tool.declaration
        if self._spells_nothing(declared, args):
            return []
        if tool.name not in self._overlapped:
            self._overlapped[tool.name] = self._matches(declared, None)
        try:
            spelled = self._matches(declared, args) - self._overlapped[tool.name]
        except (CallError, UnicodeError):
            return []  # No request can be built from these values.
        return sorted(spelled, key=lambda route: (route.path.count("{"), route.path))

    def _spells_nothing(self, declared: RequestTemplate, args: Arguments) -> bool:
        """Whether each path value is a whole segment that no route has, as most are."""
        if (names := declared.segment_arguments) is None:
            return False
        for name in names:
            value = args.get(name)
            text = str(value).lower() if type(value) in (str, int) else ""
            is_word = (text.isascii() and text.isalnum()) or _WORD.fullmatch(text)
            if not is_word or text in self._words:
                return False
            if self._word_patterns and any(_fits(text, one) for one in self._word_patterns):
                return False
        return True

    def _matches(self, declared: RequestTemplate, args: Arguments | None) -> set[Route]:
        host, template = _split(self._url(declared))
        root = self._roots[_routed_as(declared.method), host]
        readings = _readings(_filled(template, declared, args))
        return {route for reading in readings for route in root.routes_at(reading)}

    def _add_tool(self, tool: HttpTool) -> None:
        declared = tool.declaration
        params = {p.name or name: p for name, p in declared.params.items() if p.location == "path"}
        host, template = _split(self._url(declared))
        pieces = PLACEHOLDER.split(template)
        names = pieces[1::2]
        pieces[1::2] = [_SPANNING if params.get(n, IN_PATH).slashes else _VALUE for n in names]
        is_whole = True
        while True:
            for node in self._nodes(declared.method, host, "".join(pieces)):
                node.routes.setdefault(tool.name, Route(declared.method, tool.path or "", tool))
                node.has_tool |= is_whole
            if not names or not params.get(names.pop(), IN_PATH).optional:
                return
            is_whole = False
            pieces[-3:] = [pieces[-3].removesuffix(".") + pieces[-1]]

    def _nodes(self, method: str, host: str, path: str) -> Iterator[_Node]:
        """Where a route ends in the tree. One with a spanning value ends in several places."""
        root = self._roots.setdefault((_routed_as(method), host), _Node())
        for choice in product(*map(_spans, _segments(path.split("/")))):
            node = root
            for segment in (segment for part in choice for segment in part):
                node = node.child(segment)
                pieces = tuple(segment.replace(_SPANNING, _VALUE).split(_VALUE))
                if len(pieces) == 1:
                    self._words.add(segment)
                elif _WORD.fullmatch("".join(pieces)):
                    self._word_patterns.add(pieces)
            yield node

    def _url(self, declared: RequestTemplate) -> str:
        path = declared.target[0]
        return f"{self._address(declared.base)}/{path}" if declared.base else path

    def _base_of(self, declared: RequestTemplate) -> tuple[str, str]:
        """The host and the path that `other_routes` follow."""
        if declared.base:
            return _split(self._address(declared.base))
        return _split(declared.target[0])[0], ""

    def _address(self, base: BaseUrl) -> str:
        """The base URL as it is on first use, so that a package's tools always agree on it."""
        if id(base) not in self._addresses:
            try:
                address = base.resolve(Variables(None)).partition("?")[0]
            except CallError:
                address = "http://unknown"
            self._addresses[id(base)] = address
        return self._addresses[id(base)]


def _filled(template: str, declared: RequestTemplate, args: Arguments | None) -> str:
    """The path with the values of `args`, or with neutral ones. Pinned values are the owner's."""
    arguments = {p.name: name for name, p in declared.params.items() if p.location == "path"}

    def text(placeholder: re.Match[str]) -> str:
        name = placeholder[1]
        argument = arguments.get(name, name)
        value = declared.pinned.get(argument, _NEUTRAL if args is None else args.get(argument))
        param = declared.params.get(argument, IN_PATH)
        if isinstance(value, Env) or (value is None and not param.optional):
            value = _NEUTRAL
        return "" if value is None else path_text(name, value, param)

    return PLACEHOLDER.sub(text, template)


def _readings(path: str) -> set[tuple[str, ...]]:
    """The segments that servers may see in a path. Many decode `%2F` before they route."""
    if _PLAIN.fullmatch(path):
        return {tuple(filter(None, path.lower().split("/")))}
    once = unquote(path)
    readings = set()
    for parts in (path.split("/"), _SLASH.split(once), _SLASH.split(unquote(once))):
        whole = _segments(parts)
        for segments in (whole, _segments(_PARAMETERS.sub("", part) for part in whole)):
            readings.add(segments)
            if segments:
                readings.add(_segments([*segments[:-1], _FORMAT.sub("", segments[-1])]))
    return readings


def _segments(parts: Iterable[str]) -> tuple[str, ...]:
    """Decode the parts of a path, without case, surrounding spaces and empty segments."""
    return tuple(filter(None, (unquote(part).strip().casefold() for part in parts)))


def _spans(segment: str) -> list[list[str]]:
    """The ways to match a route's segment: as one, and as several if a value may span them."""
    single = [segment.replace(_SPANNING, _VALUE)]
    if _SPANNING not in segment:
        return [single]
    head, tail = segment.partition(_SPANNING)[0], segment.rpartition(_SPANNING)[2]
    return [single, [head + _SPANNING, _VALUE + tail]]


def _fits(segment: str, pieces: Sequence[str]) -> bool:
    """Whether a segment is these pieces with some text between each two. It takes linear time."""
    if not segment.startswith(pieces[0]) or not segment.endswith(pieces[-1]):
        return False
    position = len(pieces[0])
    for piece in pieces[1:-1]:
        if (found := segment.find(piece, position + 1)) < 0:
            return False
        position = found + len(piece)
    return position < len(segment) - len(pieces[-1])


def _split(url: str) -> tuple[str, str]:
    """The host and the path of a URL, either of which may have placeholders."""
    parts = _HOST_AND_PATH.fullmatch(url)
    assert parts is not None
    return PLACEHOLDER.sub("{}", parts[1]).lower(), parts[2]


def _routed_as(method: str) -> str:
    """Return the method that a server routes by. It answers HEAD with its handler for GET."""
    return "GET" if method == "HEAD" else method
