"""What keeps one call from stalling the rest: threads, the budget of bytes, and the log.

A generated package imports some of this, so asyncio and its kin load only when they are used.
"""
