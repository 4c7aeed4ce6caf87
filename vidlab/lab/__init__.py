"""The editor: its document and undo, its preview stream, and the widget that joins them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vidlab.lab.widget import Lab

__all__ = ["Lab"]


def __getattr__(name: str) -> Any:
    # Jupyter Server imports this package for its extension, and has no use for the widget stack.
    if name != "Lab":
        raise AttributeError(f"module 'vidlab.lab' has no attribute {name!r}")
    from vidlab.lab.widget import Lab

    return Lab
