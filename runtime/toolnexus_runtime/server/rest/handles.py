"""The REST routes that upload and download files, and reveal secrets."""

from starlette.requests import Request
from starlette.responses import Response

from ...errors import Refusal
from ...gateway.files import add_file, read_file
from ...gateway.revealing import reveal
from ...http.downloads import disposition_of, filename_of
from ...service import Service
from ..wire import PRINCIPAL, JsonResponse, read_body

# The bytes are an API's or an agent's, so no browser may take them for a page of this origin.
_NOT_A_PAGE = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "Cache-Control": "no-store",
}
_FORM = "application/x-www-form-urlencoded"


class HandleRoutes:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._handles = service.core.handles

    async def upload(self, request: Request) -> Response:
        headers, caller = request.headers, request.scope[PRINCIPAL].name
        # curl labels any body as a form.
        kind = None if (given := headers.get("content-type", "")) == _FORM else given
        if given.lower().startswith("multipart/form-data"):
            raise Refusal("unsupported-media-type", "Send the file itself as the body, not a form.")
        data = await read_body(request.scope, request.receive, self._handles.max_file_bytes)
        name = request.query_params.get("filename") or filename_of(
            headers.get("content-disposition", "")
        )
        file = await add_file(self._handles, caller, data, name, kind)
        return JsonResponse(file._asdict(), 201)

    async def download(self, request: Request) -> Response:
        viewer = request.scope[PRINCIPAL]
        owner = None if viewer.is_reviewer else viewer.name
        file = await read_file(self._handles, owner, request.path_params["id"])
        headers = _NOT_A_PAGE | {"Content-Disposition": disposition_of(file.name)}
        return Response(file.data, headers=headers, media_type="application/octet-stream")

    async def reveal(self, request: Request) -> Response:
        core, handle = self._service.core, request.path_params["handle"]
        secret = await reveal(core, request.scope[PRINCIPAL], handle)
        field = ".".join(secret.place.field)
        body = {"value": str(secret.value), "tool": secret.tool, "field": field}
        return JsonResponse(body, headers={"Cache-Control": "no-store"})
