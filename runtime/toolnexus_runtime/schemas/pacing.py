"""Let the event loop run while another thread does long work in Python."""

import threading
import time

# Python takes the GIL from a busy thread only after 5 ms, and a call needs it back after each of
# its many reads and writes. Without pauses those waits add up to a stall.
_SECONDS_BETWEEN_PAUSES = 0.001

_next_pause = 0.0


def pause() -> None:
    """Give up the GIL for a moment, if that is due. Cheap enough to call at every step."""
    global _next_pause
    if time.perf_counter() >= _next_pause:
        if threading.current_thread() is not threading.main_thread():
            time.sleep(1e-6)
        _next_pause = time.perf_counter() + _SECONDS_BETWEEN_PAUSES
