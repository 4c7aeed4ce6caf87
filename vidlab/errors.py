"""The errors and warnings that vidlab raises on purpose."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable


class VidlabError(Exception):
    """Base of every error that vidlab raises on purpose."""


class BadValueError(VidlabError, ValueError):
    """An argument or a parameter that cannot be used."""


class MediaError(VidlabError):
    """A file that cannot be read or written."""


class MissingFileError(MediaError, FileNotFoundError):
    """A file that is not there."""


class DeviceError(VidlabError):
    """A device that is absent, or too small for the request."""


class FrameIndexError(VidlabError, IndexError):
    """A frame number outside the clip."""


class UnknownNameError(VidlabError, KeyError):
    """A point or box that the clip does not have."""

    def __str__(self) -> str:
        # KeyError would put the whole message in quotes.
        return str(self.args[0])


class DamagedFramesWarning(UserWarning):
    """Frames that could not be decoded whole, and were concealed as a player would."""


def unknown_name(kind: str, name: object, known: Iterable[str]) -> UnknownNameError:
    listed = ", ".join(map(repr, known)) or "none"
    return UnknownNameError(f"there is no {kind} named {name!r}; the clip has {listed}")


def brief(value: object) -> str:
    """A repr that is short enough for a message."""
    return reprlib.repr(value)


class about:
    """Say in front of any error's message what it is about. A class, as it is on hot paths."""

    def __init__(self, subject: str) -> None:
        self._subject = subject

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, VidlabError):
            error.args = (f"{self._subject}: {error}",)
