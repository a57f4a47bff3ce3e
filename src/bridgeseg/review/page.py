"""The page's own files. There are fifty, and the first screen waits for most, so they are served from memory."""

import re
from pathlib import Path

from fastapi import FastAPI, HTTPException, Request, Response

from bridgeseg.store.staleness import digest

STATIC = Path(__file__).with_name("static")
# Not the system's own table: some Windows registries misname scripts, and modules then fail.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_IMPORTED = re.compile(rb'^import .*"\./(.+)";', re.MULTILINE)


def add_page_routes(app: FastAPI) -> None:
    paths = [path for path in STATIC.rglob("*") if path.suffix in _MEDIA_TYPES]
    files = {path.relative_to(STATIC).as_posix(): path.read_bytes() for path in paths}
    version = f'"{digest(files)}"'
    # Named at once, or the browser finds them five imports deep, and waits for the server at each.
    preloads = "".join(f'  <link rel="modulepreload" href="/static/{name}">\n' for name in _needed("main.js", files))
    html = (STATIC / "index.html").read_text("utf-8").replace("</head>", f"{preloads}</head>")

    async def page(_: Request) -> Response:
        return Response(html, media_type="text/html")

    async def static(request: Request) -> Response:
        if (name := request.path_params["name"]) not in files:
            raise HTTPException(404)
        if request.headers.get("if-none-match") == version:
            return Response(status_code=304)
        return Response(files[name], headers={"ETag": version}, media_type=_MEDIA_TYPES[Path(name).suffix])

    app.add_route("/", page)
    app.add_route("/static/{name:path}", static)


def _needed(script: str, files: dict[str, bytes]) -> list[str]:
    """List a script, and all that it imports before it can run."""
    names = [script]
    for name in names:
        names += sorted({found.decode() for found in _IMPORTED.findall(files[name])} - set(names))
    return names
