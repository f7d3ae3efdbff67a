"""Running the application under uvicorn, in this process or in several."""

import os
import socket
from contextlib import suppress
from copy import copy
from pathlib import Path

import uvicorn
from pydantic import TypeAdapter
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from mdoc.errors import MdocError
from mdoc_server.server import Server, Settings

_SETTINGS_VARIABLE = "MDOC_SERVER_SETTINGS"  # how a worker process gets them


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise MdocError(f"{error.strerror}: choose another --port or --host") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def configure(
    settings: Settings, workers: int, certificate: Path | None, key: Path | None, proxy: str | None
) -> uvicorn.Config:
    """Return uvicorn's settings. A bad certificate or calculator is refused before any worker starts."""
    os.environ[_SETTINGS_VARIABLE] = (
        TypeAdapter(Settings).dump_json(settings, exclude={"recovery_code"}).decode()
    )
    config = uvicorn.Config(
        f"{__name__}:worker",
        factory=True,
        workers=workers,
        ssl_certfile=certificate,
        ssl_keyfile=key,
        forwarded_allow_ips=proxy or ["127.0.0.1", "::1"],
        log_level="warning",  # an access log would hold one-time links
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=10,
        timeout_worker_healthcheck=60,
    )
    try:
        (copy(config) if workers > 1 else config).load()  # other processes need theirs unloaded
    except OSError as error:
        raise MdocError(f"{certificate or settings.calculator}: {error.strerror}: check the file") from error
    return config


def serve(config: uvicorn.Config, listener: socket.socket) -> None:
    """Answer requests until the process is stopped."""
    with suppress(KeyboardInterrupt):
        if config.workers > 1:
            Multiprocess(config, sockets=[listener]).run()
        else:
            uvicorn.Server(config).run([listener])


def worker() -> ASGIApp:
    from mdoc_server.web.app import create_app  # slow to import, and no other command needs it

    settings = TypeAdapter(Settings).validate_json(os.environ[_SETTINGS_VARIABLE])
    return create_app(Server(settings).unlock())
