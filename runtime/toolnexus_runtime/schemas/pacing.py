"""Let the event loop run while another thread does long work in Python."""

import threading
import time

# Python takes the GIL from a busy thread only after 5 ms, and a call needs it back after each of
# its many reads and writes. Without pauses those waits add up to a stall.
_SECONDS_BETWEEN_PAUSES = 0.001

# One call into C, or a collection, may hold it far longer. The calls that were held up then get
# the time for all their reads and writes, or each of those could wait for another such step.
_LONG_STEP_SECONDS, _CATCH_UP_SECONDS = 0.006, 0.003


class _Thread(threading.local):
    cpu_seconds = 0.0


_next_pause, _last = 0.0, _Thread()


def pause() -> None:
    """Give up the GIL for a moment, if that is due. Cheap enough to call at every step."""
    global _next_pause
    if time.perf_counter() >= _next_pause:
        if threading.current_thread() is not threading.main_thread():
            before, _last.cpu_seconds = _last.cpu_seconds, time.thread_time()
            was_long = _last.cpu_seconds - before > _LONG_STEP_SECONDS
            time.sleep(_CATCH_UP_SECONDS if was_long else 1e-6)
        _next_pause = time.perf_counter() + _SECONDS_BETWEEN_PAUSES
