"""Input for parsers: the pieces of a syntax in any order, and repeated up to a great length."""

import signal
from contextlib import contextmanager, suppress

import pytest
from hypothesis import strategies as st

from tests.support.effort import IS_LONG

# Linear work on the longest input takes a small part of this, and quadratic work much more.
MOST_CPU_SECONDS = 1

# The last is half a surrogate pair, and also how a header's stray byte reaches us.
_ODD = ["\0", "\n", " ", "\t", "\\", "%", "%2F", "é", "ß", "²", "٣", "\u2028", "😀", "\udcff"]
_SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
)

json_values = st.recursive(
    _SCALARS | st.text(),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.text(), inner, max_size=5),
    max_leaves=15,
)


def jumbles(pieces, longest=20_000):
    """Texts of `pieces`, which are separated by spaces, with some odd characters among them."""
    own = pieces.split()
    piece = st.sampled_from(own * (4 * len(_ODD) // len(own) + 1) + _ODD)

    def joined(fewest, most):
        return st.lists(piece, min_size=fewest, max_size=most).map("".join)

    def pumped(start, opening, middle, closing, count):
        count = min(count, longest // len(opening + closing))
        return start + opening * count + middle + closing * count

    counts = st.sampled_from([30, 1000, longest])
    repeated = st.builds(pumped, joined(0, 3), joined(1, 2), joined(0, 3), joined(0, 1), counts)
    return joined(0, 6) | joined(4, 20) | repeated


@contextmanager
def result_or(*named_errors):
    """Lets only these errors pass. Under `make stress` it also holds the work to a CPU time."""

    def too_slow(*_):
        pytest.fail(f"It takes over {MOST_CPU_SECONDS} s of CPU.")

    if IS_LONG:
        signal.signal(signal.SIGVTALRM, too_slow)
        signal.setitimer(signal.ITIMER_VIRTUAL, MOST_CPU_SECONDS)
    try:
        with suppress(*named_errors):
            yield
    finally:
        if IS_LONG:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
