"""The tool with which a model comes back for a call that waits."""

from ..tool import Arguments, Effects, Tool, ToolContext, ToolResult

DEFAULT_WAIT_SECONDS = 20
# Under the minute after which most hosts give up on a call.
LONGEST_WAIT_SECONDS = 50


class _ResumeTool(Tool):
    async def run(self, args: Arguments, ctx: ToolContext) -> ToolResult:
        raise TypeError("Only the gateway can resume an approval.")


RESUME_TOOL = _ResumeTool(
    name="resume_approval",
    description=(
        "Continue a call that answered `approval required: <id>`. Waits for a person's decision, "
        "then runs the call once and returns its result. Safe to repeat while it is still pending."
    ),
    input_schema={
        "type": "object",
        "properties": {
            "approval_id": {"type": "string", "description": "The id after `approval required:`."},
            "wait_seconds": {
                "type": "number",
                "minimum": 0,
                "description": f"How long to wait for the decision: {DEFAULT_WAIT_SECONDS} "
                f"unless given, and {LONGEST_WAIT_SECONDS} at most.",
            },
        },
        "required": ["approval_id"],
        "additionalProperties": False,
    },
    effects=Effects(destructive=True, idempotent=True),
)
