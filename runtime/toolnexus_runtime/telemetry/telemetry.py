"""Turn on what the options and the environment ask for."""

import asyncio
import logging
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..extras import require_extra
from ..gateway.call import Layer
from ..gateway.core import Core
from ..storage.store import Store
from ..tools.context import AnyTransport
from .settings import exporter_names, program_traces

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

    from .metrics import Metrics
    from .tracing import Tracing

_FLUSH_SECONDS = 2

logger = logging.getLogger("toolnexus.telemetry")


class Telemetry:
    def __init__(
        self, core: Core, transport: AnyTransport | None, stores: set[Store] | None
    ) -> None:
        """`stores` are those whose errors the metrics count, or None for no metrics."""
        self.layer: Layer | None = None
        self.metrics: Metrics | None = None
        self.tracing: Tracing | None = None
        self._flush: Callable[[], object] | None = None
        provider = self._tracer_provider()
        if provider is None and stores is None:
            return
        from .requests import RequestEvents

        self.layer = RequestEvents(core.events, transport)
        if provider is not None:
            from . import tracing

            self.tracing = tracing.Tracing(core, provider)
        if stores is not None:
            from . import metrics

            self.metrics = metrics.Metrics(core, stores)

    async def finish(self) -> None:
        if self._flush is not None:
            # A daemon, since the exporter goes on trying a dead collector for much longer.
            flushing = threading.Thread(target=self._flush, daemon=True)
            flushing.start()
            await asyncio.to_thread(flushing.join, _FLUSH_SECONDS)

    def _tracer_provider(self) -> Any:
        """Return the program's own provider, or else one for the OTEL_* variables, or None."""
        if program_traces():
            from opentelemetry.trace import get_tracer_provider

            return get_tracer_provider()
        if exporters := exporter_names():
            try:
                provider = own_provider(exporters)
                self._flush = provider.force_flush
                return provider
            except ValueError as error:
                # A cluster often sets these variables for every program, so this one must start.
                logger.warning("No traces are sent. %s", error)
        return None


def own_provider(exporters: list[str]) -> "TracerProvider":
    """Build a tracer provider for these exporters. Raises `ValueError`."""
    require_extra("otel", "opentelemetry.sdk", "Tracing, which OTEL_* turns on,")
    from .exporting import provider_for

    return provider_for(exporters)
