"""The names of the tools that a server adds to a registry's."""

SEARCH_TOOLS = "search_tools"
DESCRIBE_TOOL = "describe_tool"
CALL_TOOL = "call_tool"
RESUME_APPROVAL = "resume_approval"

BUILTIN_NAMES = frozenset({SEARCH_TOOLS, DESCRIBE_TOOL, CALL_TOOL, RESUME_APPROVAL})
