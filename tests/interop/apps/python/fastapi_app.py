"""A depot in FastAPI. Its document is at /openapi.json."""

import socket
from typing import Annotated

import uvicorn
from fastapi import FastAPI, Form, UploadFile
from pydantic import BaseModel

app = FastAPI(title="Depot")
crate = {"wood": "oak", "slats": 3, "note": "fragile"}


class CrateChanges(BaseModel):
    wood: str | None = None
    slats: int | None = None
    note: str | None = None


@app.post("/scans")
async def upload(scan: UploadFile, label: Annotated[str, Form()]):
    return {"label": label, "filename": scan.filename, "hex": (await scan.read()).hex()}


@app.patch("/crates/{id}")
def update(id: int, changes: CrateChanges):
    crate.update(changes.model_dump(exclude_unset=True))
    return crate


@app.get("/files/{path:path}")
def read(path: str):
    return {"path": path}


with socket.create_server(("127.0.0.1", 0)) as listener:
    print(f"Listening on port {listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
