"""The editor: its document and undo, its preview stream, and the widget that joins them."""

from vidlab.lab.widget import Lab

__all__ = ["Lab"]
