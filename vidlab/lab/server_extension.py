"""A Jupyter Server extension that shortens the way of a lab's pictures to the page.

- The server leaves Nagle's algorithm on. A picture that follows a small message then waits for that
  to be acknowledged, which the browser's system puts off for up to 40 ms.
- The kernel says "busy" before each request and "idle" after it. Each time, JupyterLab fetches
  another tab icon and redraws its indicators, which costs more than the picture does. So "busy" is
  left out for a lab's own requests. "Idle" is not: JupyterLab keeps a request until it comes.
"""

from __future__ import annotations

from typing import Any

_SETTING = "kernel_websocket_connection_class"
_MARK = b'"vidlab":true'  # js/src/stream/link.ts puts it in every request


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    from jupyter_server.services.kernels.connection.base import deserialize_msg_from_ws_v1
    from jupyter_server.services.kernels.connection.channels import ZMQChannelsWebsocketConnection

    configured: Any = server.web_app.settings[_SETTING]

    class PromptConnection(configured):  # type: ignore[misc]
        def connect(self) -> Any:
            self.websocket_handler.set_nodelay(True)
            return super().connect()

    class QuietConnection(PromptConnection):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options)
            self._lab_requests: set[str] = set()

        def handle_incoming_message(self, message: Any) -> None:
            if self.subprotocol == "v1.kernel.websocket.jupyter.org" and _MARK in message:
                header = self.session.unpack(deserialize_msg_from_ws_v1(message)[1][0])
                if header["msg_type"] == "comm_msg":
                    self._lab_requests.add(header["msg_id"])
            super().handle_incoming_message(message)

        def handle_outgoing_message(self, stream: Any, message: list[Any]) -> None:
            if self._lab_requests:
                _identities, parts = self.session.feed_identities(message)
                _signature, _header, parent, _metadata, content, *_buffers = parts
                request = self.session.unpack(parent).get("msg_id")
                if request in self._lab_requests:
                    self._lab_requests.remove(request)
                    if self.session.unpack(content) == {"execution_state": "busy"}:
                        return
            super().handle_outgoing_message(stream, message)

    # Other connections, such as a gateway's, pass their messages in other forms.
    direct = issubclass(configured, ZMQChannelsWebsocketConnection)
    server.web_app.settings[_SETTING] = QuietConnection if direct else PromptConnection
