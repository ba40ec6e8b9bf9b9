"""Whether a server for some tools could start and store. Nothing is created or migrated."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from ..approvals.notices.addresses import read_addresses
from ..extras import require_extra
from ..gateway.startup import check_callers, check_tools
from ..logins.startup import require_signer
from ..server.auth.callers import read_callers
from ..server.run.config import notify_settings
from ..storage import StoreLike, open_store
from ..storage.store import StoreUnavailable
from ..telemetry.settings import exporter_names
from ..telemetry.telemetry import own_provider
from ..tools.toolset import ToolSet
from .findings import Finding


def check_server(
    tools: ToolSet,
    store: StoreLike,
    *,
    callers: Path | None = None,
    scripts: bool = False,
    semantic: bool = False,
) -> Iterator[Finding]:
    """The keywords are those flags of `serve` which need something. The rest is the environment's."""
    # Each says what works, or nothing if it does not apply. One's failure does not hide another's.
    checks: dict[str, Callable[[], str | None] | None] = {
        "Rules": partial(_rules, tools),
        "Signing": partial(require_signer, tools),
        "Scripts": _scripts if scripts else None,
        "Search": _search if semantic else None,
        "Callers": partial(_callers, tools, callers),
        "Notify": _notify,
        "Traces": _traces,
        "Store": partial(_store, store),
    }
    for subject, check in checks.items():
        try:
            if check and (text := check()):
                yield Finding("ok", subject, text)
        except StoreUnavailable as error:
            yield Finding("problem", subject, error.cause)
        except ValueError as error:
            yield Finding("problem", subject, str(error))


def _rules(tools: ToolSet) -> str | None:
    check_tools(tools)
    return "They suit their tools." if any(tool.rules for tool in tools) else None


def _scripts() -> str:
    require_extra("scripts", "pydantic_monty", "Running scripts")
    return "The sandbox is installed."


def _search() -> str:
    from ..search.model import require_libraries

    require_libraries()
    return "The libraries for search by meaning are installed."


def _callers(tools: ToolSet, file: Path | None) -> str:
    callers = read_callers(file, has_oauth=False).tokens.values()
    check_callers(tools, callers)
    names = ", ".join(caller.name for caller in callers)
    return f"These have a token: {names}." if names else "No tokens, so only this machine can call."


def _notify() -> str | None:
    given, secret = notify_settings()
    if not given:
        return None
    labels = ", ".join(address.label for address in read_addresses(given, secret))
    return f"The addresses can be read: {labels}. Nothing was sent to them."


def _traces() -> str | None:
    if not (exporters := exporter_names()):
        return None
    own_provider(exporters).shutdown()
    return f"The exporter is installed: {', '.join(exporters)}."


def _store(location: StoreLike) -> str:
    store = open_store(location)
    migration = " The first server of this version will migrate it." * store.try_writing()
    return f"{store.location} can be written.{migration}"
