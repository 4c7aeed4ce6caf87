"""Carrying a stretch of a file's sound into a new file, in step with its frames."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import av
from av.container import OutputContainer
from av.filter import Graph
from av.stream import Disposition

from vidlab.errors import MediaError
from vidlab.media.container import open_container
from vidlab.media.location import Location

_LEAD_SECONDS = 1  # decoded ahead of the stretch, as audio codecs lean on earlier packets
_LAYOUTS = {1: "mono", 6: "5.1"}
_BITS_PER_CHANNEL = 96_000


@dataclass(frozen=True)
class Sound:
    location: Location
    start: float  # seconds on the container's clock
    duration: float


class SoundCopier:
    """Decodes and encodes again, since packets cannot be cut at a frame's time."""

    def __init__(self, sound: Sound, output: OutputContainer, codec: str) -> None:
        self._sound, self._output, self._written = sound, output, 0.0
        self._input = open_container(sound.location, sound=True)
        streams = self._input.streams.audio
        self._source = max(streams, key=lambda each: bool(each.disposition & Disposition.default))
        if (decoder := self._source.codec_context) is None:
            raise MediaError(f"the sound of {sound.location.name} has no decoder; pass audio=False")
        rates = av.Codec(codec, "w").audio_rates
        self._rate = decoder.rate if not rates or decoder.rate in rates else 48000
        self._layout = _LAYOUTS.get(decoder.layout.nb_channels, "stereo")
        self._stream: Any = output.add_stream(codec, self._rate, layout=self._layout)
        encoder: Any = self._stream.codec_context
        encoder.bit_rate = _BITS_PER_CHANNEL * encoder.layout.nb_channels
        self._frames = self._aligned(self._decoded())

    def _decoded(self) -> Iterator[av.AudioFrame]:
        begin = self._sound.start - _LEAD_SECONDS
        if begin > (self._input.start_time or 0) / av.time_base:
            with contextlib.suppress(av.FFmpegError):  # then it is read from the start
                self._input.seek(int(begin * av.time_base))
        with contextlib.suppress(av.FFmpegError):  # the file may break off
            for packet in self._input.demux(self._source):
                with contextlib.suppress(av.InvalidDataError):
                    for frame in packet.decode():
                        if frame.time is None or frame.time >= begin:
                            yield frame

    def _aligned(self, frames: Iterator[av.AudioFrame]) -> Iterator[Any]:
        """Frames from time 0, with silence wherever the source has none."""
        graph = None
        for frame in frames:
            graph = graph or self._graph(frame)
            try:
                graph.push(frame)
            except av.EOFError:
                break
            yield from _pulled(graph)
            if (frame.time or 0) > self._sound.start + self._sound.duration:
                break
        if graph:
            with contextlib.suppress(av.EOFError):
                graph.push(None)
            yield from _pulled(graph)

    def _graph(self, first: av.AudioFrame) -> Graph:
        graph = Graph()
        graph.link_nodes(
            graph.add(
                "abuffer",
                f"sample_rate={first.rate}:sample_fmt={first.format.name}:"
                f"channel_layout={first.layout.name}:time_base={first.time_base}",
            ),
            graph.add("asettb", "1/sr"),
            graph.add("atrim", f"start={self._sound.start:.6f}"),
            graph.add("asetpts", f"PTS-({self._sound.start:.6f})/TB"),
            graph.add("aresample", f"{self._rate}:async=1:min_hard_comp=0.02:first_pts=0"),
            graph.add("atrim", f"end={self._sound.duration:.6f}"),
            graph.add("aformat", f"channel_layouts={self._layout}"),
            graph.add("abuffersink"),
        ).configure()
        return graph

    def copy_until(self, seconds: float) -> None:
        while self._written <= seconds and (frame := next(self._frames, None)) is not None:
            self._written += frame.samples / self._rate
            self._output.mux(self._stream.encode(frame))

    def finish(self) -> None:
        self.copy_until(float("inf"))
        self._output.mux(self._stream.encode(None))

    def close(self) -> None:
        self._input.close()


def _pulled(graph: Graph) -> Iterator[Any]:
    with contextlib.suppress(av.BlockingIOError, av.EOFError):
        while True:
            yield graph.pull()
