import asyncio

import pytest

from toolnexus_runtime.capacity.timers import Deadline


def after(seconds):
    return Deadline(asyncio.get_running_loop(), seconds)


@pytest.mark.parametrize("seconds", [-1, 0.01, 0.6])
def test_a_block_that_outlasts_its_deadline_ends_with_a_timeout(seconds):
    async def wait():
        with pytest.raises(TimeoutError), after(seconds):
            await asyncio.Future()
        return asyncio.current_task().cancelling()

    assert asyncio.run(wait()) == 0


@pytest.mark.parametrize(("seconds", "turns"), [(-1, 0), (0.6, 0), (0.6, 1)])
def test_a_block_that_has_ended_is_left_alone(seconds, turns):
    async def work():
        with after(seconds):
            for _ in range(turns):
                await asyncio.sleep(0)
        return await asyncio.sleep(0.7, "undisturbed")

    assert asyncio.run(work()) == "undisturbed"


@pytest.mark.parametrize("seconds", [-1, 60])
def test_a_cancellation_from_outside_stays_one(seconds):
    async def wait():
        with after(seconds):
            asyncio.current_task().cancel()
            await asyncio.Future()

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(wait())


def test_the_outer_of_two_deadlines_passes_through_the_inner():
    async def wait():
        with pytest.raises(TimeoutError), after(0.01):
            try:
                with after(60):
                    await asyncio.Future()
            except TimeoutError:
                pytest.fail("The inner deadline has not passed.")

    asyncio.run(wait())
