"""`/metrics`, for a reviewer or for a token that opens nothing else."""

from starlette.responses import Response

from ..errors import Refusal
from ..gateway.principal import APPROVER_SCOPE, Principal
from ..telemetry.metrics import MEDIA_TYPE, Metrics
from .auth.bearer import BearerAuth, bearer_auth, check_token
from .auth.callers import METRICS_VARIABLE

_SCRAPER = Principal("metrics")


class MetricsPage:
    def __init__(self, metrics: Metrics, auth: BearerAuth | None, token: str | None) -> None:
        if auth is None and token is None:
            raise ValueError(f"Metrics need a token. Set {METRICS_VARIABLE}, or metrics_token=.")
        if token is not None:
            check_token(token, "The metrics token")
            if auth and auth.in_table(token):
                raise ValueError("The metrics token is also a caller's. It needs one of its own.")
        self._metrics, self._auth = metrics, auth
        self._own = bearer_auth({token: _SCRAPER}) if token else None

    async def response(self, token: str) -> Response:
        if self._own is None or self._own.in_table(token) is None:
            caller = await self._auth.identify(token) if self._auth else None
            if caller is None:
                raise Refusal("unauthorized", "The token is not valid.", error="invalid_token")
            if not caller.is_reviewer:
                message = f"Metrics need the metrics token, or the scope {APPROVER_SCOPE}."
                raise Refusal("forbidden", message)
        text = await self._metrics.text(self._auth.callers.values() if self._auth else ())
        return Response(text, headers={"Content-Type": MEDIA_TYPE, "Cache-Control": "no-store"})
