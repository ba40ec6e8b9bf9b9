"""The tool with which a caller connects its own account, sees whether it has, and disconnects."""

import asyncio
import time

from ..errors import Refusal
from ..gateway.builtins import BuiltinTool
from ..gateway.call import Call
from ..gateway.outcome import Outcome
from ..gateway.principal import Principal
from ..tools.result import ToolResult
from ..tools.tool import closed_object
from .accounts import Accounts, Api
from .flow import SignInFlow
from .steps import STEP_SECONDS

_POLL_SECONDS = 0.5
_CODE = "To finish connecting: the code that the user was shown."
_WAIT = "With status: how long to wait for the user to finish signing in."


class LoginTool:
    # In seconds, and under the minute after which hosts give up on a call.
    LONGEST_WAIT = 50

    def __init__(self, accounts: Accounts, flow: SignInFlow, name: str) -> None:
        self.accounts = accounts
        self.flow = flow
        schema = closed_object(
            action={"type": "string", "enum": ["status", "connect", "disconnect"]},
            code={"type": "string", "maxLength": 40, "description": _CODE},
            wait_seconds={"type": "number", "minimum": 0, "description": _WAIT},
            api={"type": "string", "enum": list(accounts.apis), "description": "Default: all."},
        )
        text = "Connect or disconnect the user's own account at the API."
        self.tool = BuiltinTool(name, text, schema, idempotent=True)

    async def answer(self, call: Call) -> Outcome:
        arguments, caller, known = call.arguments, call.principal, self.accounts.apis
        apis = [known[arguments["api"]]] if "api" in arguments else list(known.values())
        if arguments.get("code"):
            lines = [await self._confirm(caller, arguments["code"])]
        elif arguments.get("action") == "connect":
            links = [(api, await self.flow.link(caller, api)) for api in apis]
            lines = [f"{api.name}: {self.directions(caller, link)}" for api, link in links]
        elif arguments.get("action") == "disconnect":
            lines = [await self._disconnect(caller, api) for api in apis]
        else:
            lines = await self._status(call, apis)
        # Not `sent`, so that no idempotency key keeps a link or an old status.
        return call.done(ToolResult("\n".join(lines), sent=False))

    def directions(self, caller: Principal, link: str) -> str:
        """Tell a model to give the link to its user, and to nobody else."""
        text = (
            f"Ask the user to open {link} and sign in. The link is only for them, works once, and "
            f"expires within {STEP_SECONDS // 60} minutes."
        )
        if self.flow.needs_code(caller):
            text += f" They are then shown a code: call {self.tool.name} with it as `code`."
        return text

    async def _confirm(self, caller: Principal, code: str) -> str:
        if api := await self.flow.confirm(caller, code):
            return f"{api.name}: connected."
        message = (
            "That is not the code of a sign-in from a link of yours, or it has expired. Check it "
            f'with the user, or call {self.tool.name} with action "connect" for a new link.'
        )
        raise Refusal("tool-args-invalid", message, tool=self.tool.name)

    async def _disconnect(self, caller: Principal, api: Api) -> str:
        await self.flow.steps.drop_all(self.accounts.row(caller, api))
        if await self.accounts.disconnect(caller, api):
            return f"{api.name}: disconnected, and the issuer has revoked the login."
        return (
            f"{api.name}: disconnected. The API may still list this application among those that "
            "the user has authorised."
        )

    async def _status(self, call: Call, apis: list[Api]) -> list[str]:
        seconds = min(self.LONGEST_WAIT, call.arguments.get("wait_seconds", 0))
        deadline = time.monotonic() + seconds
        assert call.slot is not None
        with call.slot.waiting():
            while True:
                found = {api.name: await self.accounts.has(call.principal, api) for api in apis}
                if all(found.values()) or time.monotonic() >= deadline:
                    return [f"{n}: {'' if has else 'not '}connected." for n, has in found.items()]
                await asyncio.sleep(_POLL_SECONDS)
