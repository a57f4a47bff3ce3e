"""Serving the app on this computer alone."""

import gc
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import uvicorn

from bridgeseg.errors import InputError
from bridgeseg.review.app import create_app
from bridgeseg.review.session import Review

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8765


def serve(
    folder: Path,
    port: int | None,
    *,
    browser: bool,
    classes: Sequence[str],
    models: Sequence[str],
    notify: Callable[[str], None],
) -> None:
    """Serve an inspection until interrupted."""
    gc.freeze()  # A search for cycles among all that is imported would hold a save up.
    with listen(port) as listener, suppress(KeyboardInterrupt):
        review, key = Review(folder, classes, notify, models), secrets.token_urlsafe(12)
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/#key={key}"
        notify(f"Reviewing {review.folder} at {address} (Ctrl+C stops)")
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        config = uvicorn.Config(create_app(review, key), log_level="warning", proxy_headers=False, ws="none")
        uvicorn.Server(config).run([listener])


def listen(port: int | None) -> socket.socket:
    """Return a socket that listens on loopback. With no port given, the usual one or else any that is free."""
    try:
        listener = socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError:
        if port is None:
            return listen(0)
        raise InputError(f"Port {port} is in use or not allowed. Choose another with --port.") from None
    # Inherited by every connection; without it a small answer can wait 40 ms for the one before.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
