"""``afakit serve``."""

import gc
import os
import socket
from pathlib import Path

import torch

from afakit._cli.output import tell
from afakit._model.file import load_model

TOKEN = "AFAKIT_TOKEN"  # and no flag, which every user of the machine could read
MIN_TOKEN_CHARACTERS = 16


def serve_file(model_file: Path, host: str, port: int, log: Path | None) -> None:
    try:
        import httptools  # noqa: F401
        import uvicorn

        from afakit._service.app import make_app
        from afakit._service.guard import is_loopback
    except ModuleNotFoundError as error:
        raise ValueError(
            f"afakit serve needs {error.name}. In afakit's folder, run: pip install '.[serve]'"
        ) from None

    token = os.environ.get(TOKEN, "").strip() or None
    if len(token or "") < MIN_TOKEN_CHARACTERS and (token or not is_loopback(host)):
        raise ValueError(
            f"Set {TOKEN} to a secret of {MIN_TOKEN_CHARACTERS} characters or more. Only a "
            "loopback address, such as 127.0.0.1, can be served without one."
        )
    app = make_app(load_model(model_file), token, log)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family, backlog=1024) as listener:
        # Its connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        torch.set_num_threads(1)  # a step is too small to share
        gc.freeze()
        config = uvicorn.Config(
            app,
            # httptools is quicker, but only h11 limits the size of a stranger's headers.
            http="httptools" if is_loopback(host) else "h11",
            ws="none",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
        )
        name = f"[{host}]" if ":" in host else host
        tell(f"Serving on http://{name}:{listener.getsockname()[1]}/ until Ctrl+C.")
        uvicorn.Server(config).run([listener])
