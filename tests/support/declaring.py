"""Declare an HTTP tool in one line."""

from toolnexus_runtime import http_tool


def declare(method, url, **options):
    return http_tool(
        **{"name": "probe", "description": "A tool under test."} | options, method=method, url=url
    )


async def sent(upstream, tool, args=None, ctx=None):
    """The one request that a successful call makes."""
    before = len(upstream.requests)
    result = await tool.execute(args, ctx)
    assert not result.is_error, result.output
    assert len(upstream.requests) == before + 1
    return upstream.last


async def refused(upstream, tool, args=None, ctx=None):
    """The result of a call that must fail before anything is sent."""
    before = len(upstream.requests)
    result = await tool.execute(args, ctx)
    assert result.is_error
    assert not result.outcome_unknown
    assert len(upstream.requests) == before
    return result
