import asyncio
import gc
import weakref

import pytest

from tests.support.serving import eventually
from toolnexus_runtime.gateway.limits import Limits
from toolnexus_runtime.scripts.sandbox import Sandbox, Stop


class Host:
    async def answer(self, waiting):
        if "pause" in waiting.calls[0]:
            raise Stop("it pauses")
        return [("ok", "1")]


@pytest.mark.parametrize("code", ["await call('a')", "await call('a') / 0", "await call('pause')"])
def test_nothing_of_a_script_is_kept_however_it_ends(code):
    sandbox, host = Sandbox(Limits()), Host()
    ending = asyncio.run(sandbox.run(f"print('begun')\n{code}", "seed", 0, host.answer))
    assert ending.printed == "begun\n"
    left = weakref.ref(host)
    del host, ending
    try:
        eventually(lambda: gc.collect() >= 0 and left() is None)
    finally:
        sandbox.close()
