"""Decide which module each tool goes in: its first tag's, which is split when it grows large."""

import keyword
import re
from collections import defaultdict

from toolnexus_runtime.http.template import PLACEHOLDER

from ..plan.declarations import Declaration
from ..plan.words import romanised, snake_case

_MOST_TOOLS = 80
_FEWEST_TOOLS = 4
_LONGEST_NAME = 60
_VERSION = re.compile(r"api|rest|v?\d[\w]*")
# Names that the package itself uses, and those that Windows keeps for devices.
_RESERVED = re.compile(r"registry|custom|add_custom_tools|con|prn|aux|nul|(com|lpt)\d")


def group_into_modules(tools: list[Declaration]) -> dict[str, list[Declaration]]:
    by_tag = defaultdict(list)
    for tool in tools:
        tag = snake_case(romanised(tool.tags[0])) if tool.tags else ""
        by_tag[tag[:40].rstrip("_") or "tools"].append(tool)
    modules: dict[str, list[Declaration]] = defaultdict(list)
    for tag, members in by_tag.items():
        for name, part in _split(tag, members, 0):
            is_usable = name[0].isalpha() and not keyword.iskeyword(name)
            name = name if is_usable and not _RESERVED.fullmatch(name) else f"tag_{name}"
            for tool in part:
                # Hand-written code may import a tool from the module that it was first put in.
                modules[tool.module or name].append(tool)
    order = {tool.key: (tool.path, index) for index, tool in enumerate(tools)}
    return {name: sorted(modules[name], key=lambda t: order[t.key]) for name in sorted(modules)}


def _split(name: str, tools: list[Declaration], depth: int) -> list[tuple[str, list[Declaration]]]:
    """Move each sizeable branch of the tools' paths into a module of its own."""
    if len(tools) <= _MOST_TOOLS:
        return [(name, tools)]
    branches = defaultdict(list)
    for tool in tools:
        branches["".join(_segments(tool.path)[depth : depth + 1])].append(tool)
    staying, parts = [], []
    for segment, members in branches.items():
        if not segment or len(members) < _FEWEST_TOOLS:
            staying += members
        else:
            says_nothing = len(branches) == 1 or name.endswith(segment)
            longer = name if says_nothing else f"{name}_{segment}".removeprefix("tools_")
            parts += _split(longer[:_LONGEST_NAME].rstrip("_"), members, depth + 1)
    return [(name, staying), *parts] if staying else parts


def _segments(path: str) -> list[str]:
    segments = map(snake_case, re.split(r"[/#?.]", PLACEHOLDER.sub("", path)))
    return [segment for segment in segments if segment and not _VERSION.fullmatch(segment)]
