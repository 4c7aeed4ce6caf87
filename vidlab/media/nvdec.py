"""Decoding with NVDEC. Pictures stay on the GPU."""

from __future__ import annotations

import functools
import itertools
import logging
import re
import threading
from collections.abc import Container, Generator, Iterator
from typing import Any, NamedTuple

import av

from vidlab import devices
from vidlab.media.coding import sequence_header
from vidlab.media.container import Untimed
from vidlab.media.software import CodecSetup
from vidlab.picture import Coding, Picture, Surface

# Only codecs whose standard fixes every decoded bit, so that both devices show the same picture.
_CODECS = {"h264": "H264", "hevc": "HEVC", "vp8": "VP8", "vp9": "VP9", "av1": "AV1"}
_H264_PROFILES = {"Baseline", "Constrained Baseline", "Main", "High", "High 10"}
_BULK_BYTES = 48 << 20  # of pictures from one call, for which the decoder keeps room
# Beyond one an engine, these cover the moments in which threads wait for the interpreter's lock.
_SEATS_AN_ENGINE, _SPARE_TURNS = 3, 5
_CHROMA = {(2, 2): "420", (1, 1): "444"}
_H264_SLICE = re.compile(rb"\x00\x00\x01[\x01\x21\x41\x61\x25\x45\x65](.)", re.DOTALL)


class Kind(NamedTuple):
    """Videos of one kind can use one decoder in turn."""

    device: str
    codec: str
    size: tuple[int, int]
    chroma: str
    bits: int


class NvdecError(Exception):
    """NVDEC cannot go on here; PyAV takes over."""


@functools.cache
def load_obstacle() -> str | None:
    """Why PyNvVideoCodec does not load, or None if it does."""
    logging.getLogger("PyNvVideoCodec").disabled = True  # it would print the reason, at length
    try:
        import PyNvVideoCodec  # noqa: F401
    except Exception as error:  # a missing driver library is a RuntimeError
        return f"PyNvVideoCodec does not load: {str(error).splitlines()[0]}"
    return None


@functools.cache
def capabilities(device: str, codec: str, chroma: str = "420", bits: int = 8) -> dict[str, int]:
    import PyNvVideoCodec as nvc

    try:
        with devices.using(device):
            return nvc.GetDecoderCaps(
                gpuid=devices.gpu_number(device),
                codec=getattr(nvc.cudaVideoCodec, _CODECS[codec]),
                chromaformat=getattr(nvc.cudaVideoChromaFormat, chroma),
                bitdepth=bits,
            )
    except Exception:  # libnvcuvid is missing, or the card has no decode engine
        return {"supported": 0}


def supported_codecs(device: str) -> list[str]:
    return [codec for codec in _CODECS if capabilities(device, codec)["supported"]]


def kind_for(setup: CodecSetup, coding: Coding, interlaced: bool, device: str) -> Kind | str:
    """The kind of decoder that takes this video, or the reason why none does."""
    if device == "cpu":
        return "no GPU is in use"
    if obstacle := load_obstacle():
        return obstacle
    if setup.codec not in _CODECS:
        return f"NVDEC is used for {', '.join(_CODECS)} only, and this is {setup.codec}"
    if setup.codec == "h264" and setup.profile not in _H264_PROFILES:
        return f"NVDEC does not take H.264's {setup.profile} profile"
    if coding.model != "yuv" or coding.chroma_step not in _CHROMA:
        return "NVDEC is used for 4:2:0 and 4:4:4 colour only"
    width, height = coding.size
    if interlaced or width % 2 or height % 2:
        return "NVDEC would resample a picture that is interlaced or of odd size"
    kind = Kind(device, setup.codec, coding.size, _CHROMA[coding.chroma_step], coding.bits)
    caps = capabilities(device, kind.codec, kind.chroma, kind.bits)
    if not caps["supported"]:
        return f"this card does not decode {kind.bits}-bit {':'.join(kind.chroma)} {kind.codec}"
    if not (
        caps["width_min"] <= width <= caps["width_max"]
        and caps["height_min"] <= height <= caps["height_max"]
        and width * height <= 256 * caps["mb_num_max"]
    ):
        return f"this card does not decode {kind.codec} at {width}×{height}"
    return kind


def engine_count(kind: Kind) -> int:
    return capabilities(kind.device, kind.codec, kind.chroma, kind.bits)["num_decoder_engines"]


def seat(kind: Kind) -> threading.Semaphore:
    """Held while a decoder is in use, so that many readers at once do not each start their own."""
    return _semaphore("seats", kind.device, _SEATS_AN_ENGINE * engine_count(kind))


def _turn(kind: Kind) -> threading.Semaphore:
    """Decoders that all share the engines also finish together, and then leave them idle."""
    return _semaphore("turns", kind.device, engine_count(kind) + _SPARE_TURNS)


@functools.cache
def _semaphore(purpose: str, device: str, count: int) -> threading.Semaphore:
    return threading.Semaphore(count)


class Nvdec:
    """One hardware decoder, with its own stream. Use it with its device current."""

    def __init__(self, kind: Kind) -> None:
        import cupy
        import PyNvVideoCodec as nvc

        self.kind = kind
        self._stream = cupy.cuda.Stream(non_blocking=True)
        self._packet = nvc.PacketData()
        try:
            self._decoder = nvc.CreateDecoder(
                gpuid=devices.gpu_number(kind.device),
                codec=getattr(nvc.cudaVideoCodec, _CODECS[kind.codec]),
                cudacontext=cupy.cuda.driver.ctxGetCurrent(),
                cudastream=self._stream.ptr,
                usedevicememory=True,
            )
        except Exception as error:
            raise NvdecError(str(error)) from error
        samples = kind.size[0] * kind.size[1] * (3 if kind.chroma == "444" else 1.5)
        self._frame_bytes = samples * (1 if kind.bits == 8 else 2)

    def __del__(self) -> None:
        self._decoder = None  # before the stream that it uses

    def start(self, coding: Coding, annex_b: Any, sequence: bytes | None) -> None:
        """Get ready for a keyframe of another video, or another place in it."""
        self._coding, self._annex_b, self._starting = coding, annex_b, True
        self._sequence = sequence

    def decode(self, packet: av.Packet[Any] | None) -> Iterator[tuple[int, Picture, bool]]:
        """(The packet's pts, picture, True) for each frame that comes out; None drains."""
        if packet is not None:
            packet = self._joined([(packet, packet.is_keyframe)], packet.pts)
        for frame in self._feed(packet):
            surface = Surface(frame.GetPtrToPlane(0), self._stream)
            yield frame.getPTS(), Picture(self._coding, surface), True

    def decode_groups(
        self, packets: Iterator[Untimed], first: int, wanted: Container[int]
    ) -> Generator[tuple[int, Picture], None, int]:
        """The wanted frames of closed groups of H.264 or HEVC, from `first` on; returns the count.

        Many packets go in at once, which takes a quarter of the time in Python that one at a time
        does. Their pts are lost that way, so it is an error, raised last, if the count is off.
        """
        at_once, fed, count = max(1, int(_BULK_BYTES // self._frame_bytes)), 0, 0
        while (part := list(itertools.islice(packets, at_once))) or fed:
            if part:
                joined = self._joined(part)
                with _turn(self.kind):
                    output = self._feed(joined)
            else:
                output = self._feed(None)
            frames = dict(enumerate(output, first + count))
            numbers = [number for number in frames if number in wanted]
            fed, count = fed + len(part), count + len(frames)
            for number in numbers:
                address, more = frames[number].GetPtrToPlane(0), number != numbers[-1]
                yield number, Picture(self._coding, Surface(address, self._stream, more))
            if not part:
                break
        if count != fed:
            raise NvdecError(f"{fed} packets gave {count} pictures")
        return count

    def _joined(self, packets: list[Untimed], pts: int | None = None) -> av.Packet[Any]:
        """As one packet, in the form that NVDEC takes."""
        for key in (data for data, is_keyframe in packets if is_keyframe):
            # NVDEC would scale such pictures in its own way, and garble those at the change.
            if sequence_header(key, self.kind.codec) not in (None, self._sequence):
                raise NvdecError("the stream changed its parameters")
        joined = av.Packet(b"".join([data for data, _ in packets]))
        joined.pts, joined.is_keyframe = pts, self._starting  # which adds the headers
        try:
            (joined,) = self._annex_b.filter(joined) if self._annex_b else (joined,)
        except (av.FFmpegError, ValueError) as error:
            raise NvdecError(str(error)) from error
        self._check_start(joined)
        return joined

    def _feed(self, packet: av.Packet[Any] | None) -> list[Any]:
        data = self._packet
        data.bsl_data, data.bsl = (0, 0) if packet is None else (packet.buffer_ptr, packet.size)
        data.pts = 0 if packet is None else packet.pts or 0
        try:
            frames = self._decoder.Decode(data)
        except Exception as error:
            raise NvdecError(str(error)) from error
        if any(frame.framesize() != self._frame_bytes for frame in frames):
            raise NvdecError("the picture changed its size")
        return frames

    def _check_start(self, packet: av.Packet[Any]) -> None:
        """Gradual-refresh H.264 calls predicted pictures keyframes, and NVDEC would show noise."""
        if self._starting and self.kind.codec == "h264":
            header = _H264_SLICE.search(memoryview(packet))
            # Exp-Golomb codes: first macroblock 0, then slice type 7 or 2, which are intra.
            if not header or (header[1] != b"\x88" and header[1][0] >> 4 != 0b1011):
                raise NvdecError("the keyframe is not an intra picture")
        self._starting = False
