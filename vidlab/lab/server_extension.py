"""A Jupyter Server extension that sends kernel messages to the browser without delay.

The server leaves Nagle's algorithm on. Each picture follows a small "busy" message, and so waits
for that to be acknowledged, which the browser's system puts off for up to 40 ms.
"""

from __future__ import annotations

from typing import Any

_SETTING = "kernel_websocket_connection_class"


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    configured: Any = server.web_app.settings[_SETTING]

    class PromptConnection(configured):  # type: ignore[misc]
        def connect(self) -> Any:
            self.websocket_handler.set_nodelay(True)
            return super().connect()

    server.web_app.settings[_SETTING] = PromptConnection
