"""Show a secret to a reviewer, and audit that."""

import json
import sys
import time

from ..errors import Refusal
from ..results.handles import Secret
from ..results.stored import StoredResults
from ..storage.store import StoreUnavailable
from ..text import timestamp
from .call import new_id
from .core import Core
from .events import Activity
from .principal import APPROVER_SCOPE, Principal

# How long a note waits for a server to start.
_KEPT_SECONDS = 365 * 86_400


async def reveal(core: Core, reviewer: Principal, handle: str) -> Secret:
    """The secret behind a handle. Each attempt is audited, without the value. Raises `Refusal`."""
    with Activity(core.events, {"event": "reveal", "reviewer": reviewer.name}) as activity:
        activity.require_record()
        if not reviewer.is_reviewer:
            raise Refusal("forbidden", f"Revealing a secret needs the scope {APPROVER_SCOPE}.")
        caller, secret = await core.handles.any_secret(handle)
        activity.facts.update(caller=caller, tool=secret.tool, handle=handle)
        if caller == reviewer.name:
            raise Refusal("forbidden", "Nobody can reveal a secret from a call of their own.")
        if secret.is_credential:
            raise Refusal("forbidden", "That is the server's own credential, which is never shown.")
        activity.facts["outcome"] = "revealed"
        return secret


class TerminalReveals:
    """Reveals in a terminal. Each is noted in the store, from which a server takes its audit line."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._notes = StoredResults(core.store, _KEPT_SECONDS, sys.maxsize, kind="reveal")

    async def reveal(self, reviewer: Principal, handle: str) -> Secret:
        """Raises `Refusal`, also if it cannot be noted."""
        secret = await reveal(self._core, reviewer, handle)
        caller, _ = await self._core.handles.any_secret(handle)
        facts = {
            "event": "reveal",
            "reviewer": reviewer.name,
            "caller": caller,
            "tool": secret.tool,
        }
        facts |= {"handle": handle, "outcome": "revealed", "revealed_at": timestamp(time.time())}
        if not await self._notes.keep_all("", {new_id("reveal"): json.dumps(facts).encode()}):
            raise StoreUnavailable("The store takes no writes, so nothing was revealed.")
        return secret

    async def audit(self) -> None:
        for note in await self._notes.take_all(""):
            with Activity(self._core.events, json.loads(note)):
                pass
