"""Small videos whose frames show their own number and known colours, written with PyAV.

The samples are worked out here, so what a reader should give comes from no decoder.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fractions import Fraction

import av
import numpy as np

COLORS = np.array(
    [(210, 40, 40), (40, 200, 60), (40, 50, 210), (220, 210, 40), (30, 30, 30), (225, 225, 225)]
)
BITS = 12
GOP = "keyint=10:min-keyint=10:scenecut=0:bframes=3:b-adapt=0"
OPTIONS = {
    "libx264": {"qp": "12", "preset": "veryfast", "x264-params": GOP},
    "libx265": {"preset": "ultrafast", "x265-params": f"qp=10:log-level=none:pools=1:{GOP}"},
    "libvpx-vp9": {"crf": "8", "b": "0", "g": "10", "cpu-used": "8", "deadline": "realtime"},
    "libvpx": {"crf": "4", "b": "5M", "g": "10", "cpu-used": "8"},
    "libsvtav1": {"crf": "10", "g": "10", "preset": "8"},
    "mpeg4": {"g": "10", "bf": "2", "qmax": "3"},
    "mpeg2video": {"g": "10", "bf": "2", "qmax": "3"},
    "mjpeg": {"qmax": "3"},
}
MATRICES = {601: (6, 0.299, 0.114), 709: (1, 0.2126, 0.0722), 2020: (9, 0.2627, 0.0593)}
PQ, HLG = 16, 18


def card(number, width, height):
    """Colour bars over the number's bits. No turn or mirror image of it looks the same."""
    bars = COLORS[np.arange(width) * len(COLORS) // width]
    bits = 32 + 192 * (number >> (np.arange(width) * BITS // width) & 1)
    top = (np.arange(height) < height // 2)[:, None, None]
    return np.where(top, bars, bits[:, None]).astype(np.uint8)


def cards(count, width=192, height=160):
    return np.stack([card(number, width, height) for number in range(count)])


def _cells(frames, row, count):
    frames = np.asarray(frames)
    height, width = frames.shape[1:3]
    columns = ((np.arange(count) + 0.5) * width / count).astype(int)
    y = int(row * height)
    return frames[:, y - 4 : y + 4, columns].mean(axis=1)


def numbers(frames):
    return ((_cells(frames, 0.75, BITS).mean(axis=2) > 128) @ (1 << np.arange(BITS))).tolist()


def color_error(frames, gray=False):
    wanted = (COLORS @ (0.299, 0.587, 0.114))[:, None] if gray else COLORS
    return np.abs(_cells(frames, 0.25, len(COLORS)) - wanted).max()


def _hdr_signal(rgb, transfer):
    """BT.2100, with SDR white at 203 nits."""
    to_2020 = [(0.6274, 0.3293, 0.0433), (0.0691, 0.9195, 0.0114), (0.0164, 0.0880, 0.8956)]
    nits = 203 * rgb**2.4 @ np.transpose(to_2020)
    if transfer == PQ:
        power = (nits / 10000) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    scene = nits / 1000 / (nits / 1000 @ (0.2627, 0.678, 0.0593))[..., None] ** (0.2 / 1.2)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


@dataclass
class Video:
    suffix: str = ".mp4"
    codec: str = "libx264"
    size: tuple = (192, 160)  # as shown
    count: int = 34
    pixels: str = "yuv420p"
    matrix: int = 709
    tagged: bool = True
    full_range: bool = False
    hdr: int = 0
    rate: Fraction = Fraction(25)
    gaps_ms: tuple = ()  # repeating, in place of the rate
    start_ms: int = 0  # below 0, an edit list hides frames
    turns: int = 0  # counter-clockwise quarter turns that a player makes, and then
    mirror: bool = False
    aspect: Fraction = Fraction(1)
    params: str = ""  # for x264 or x265
    options: dict = field(default_factory=dict)
    muxer_options: dict = field(default_factory=dict)
    beep_at: float | None = None  # seconds on the container's clock; adds a sound track

    @property
    def all_times(self):
        if self.gaps_ms:
            return np.cumsum([0, *np.resize(self.gaps_ms, self.count - 1)]) / 1000
        return np.arange(self.count) / float(self.rate)

    @property
    def shown(self):
        return np.flatnonzero(self.all_times + self.start_ms / 1000 > -1e-9).tolist()

    @property
    def times(self):
        return self.all_times[self.shown] - self.all_times[self.shown[0]]

    def _frame(self, number):
        width, height = self.size[::-1] if self.turns % 2 else self.size
        stored = int(width / self.aspect), height
        picture = card(number, *(stored[::-1] if self.turns % 2 else stored))
        picture = np.rot90(picture[:, ::-1] if self.mirror else picture, -self.turns)
        if not self.pixels.startswith(("yuv", "gray")):
            return av.VideoFrame.from_ndarray(picture.copy(), "rgb24").reformat(format=self.pixels)
        rgb = _hdr_signal(picture / 255, self.hdr) if self.hdr else picture / 255
        _, red, blue = MATRICES[self.matrix]
        luma = rgb @ (red, 1 - red - blue, blue)
        cb, cr = (rgb[..., 2] - luma) / (2 - 2 * blue), (rgb[..., 0] - luma) / (2 - 2 * red)
        black, span, chroma_span = (0, 255, 255) if self.full_range else (16, 219, 224)
        samples = black + span * luma, 128 + chroma_span * cb, 128 + chroma_span * cr
        frame = av.VideoFrame(*stored, self.pixels)
        scale, kind = (4, np.uint16) if "10" in self.pixels else (1, np.uint8)
        for plane, values in zip(frame.planes, samples, strict=False):
            steps = round(stored[1] / plane.height), round(stored[0] / plane.width)
            rows = np.frombuffer(plane, kind).reshape(plane.height, -1)
            rows[:, : plane.width] = np.rint(scale * values[:: steps[0], :: steps[1]])
        return frame

    def write(self, folder, name="video"):
        # SVT-AV1 gives the thread that opens it real-time priority, so that thread ends here.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(self._write, folder, name).result()

    def _write(self, folder, name):
        path = folder / f"{name}{self.suffix}"
        tick = Fraction(1, 1000) if self.gaps_ms else 1 / self.rate
        options = OPTIONS.get(self.codec, {}) | self.options
        if self.params:
            options[f"{self.codec[3:]}-params"] += f":{self.params}"
        with av.open(f"file:{path}", "w", container_options=self.muxer_options) as container:
            container.metadata["title"] = "private title"
            stream = container.add_stream(self.codec, self.rate, options)
            context, first = stream.codec_context, self._frame(0)
            context.width, context.height, context.pix_fmt = first.width, first.height, self.pixels
            context.time_base, context.sample_aspect_ratio = tick, self.aspect
            if self.tagged:
                context.colorspace = MATRICES[self.matrix][0]
                context.color_trc = self.hdr or 1
                context.color_range = 1 + self.full_range
            if self.turns or self.mirror:
                stream.set_display_rotation(90 * self.turns, hflip=self.mirror)
            packets = [] if self.beep_at is None else self._beep(container)
            for number, time in enumerate(self.all_times + self.start_ms / 1000):
                frame = self._frame(number)
                frame.pts, frame.time_base = round(time / tick), tick
                packets += stream.encode(frame)
            packets += stream.encode(None)
            container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
        return path

    def _beep(self, container):
        rate, start = 44100, max(self.start_ms, 0) / 1000
        stream = container.add_stream("aac", rate, layout="mono")
        seconds = start + np.arange(int(rate * (self.all_times[-1] + 0.1))) / rate
        beeping = (seconds >= self.beep_at) & (seconds < self.beep_at + 0.05)
        wave = (0.8 * beeping * np.sin(2 * np.pi * 2000 * seconds)).astype(np.float32)
        frame = av.AudioFrame.from_ndarray(wave[None], "fltp", "mono")
        frame.rate, frame.pts, frame.time_base = rate, round(start * rate), Fraction(1, rate)
        return [*stream.encode(frame), *stream.encode(None)]


def packets_of(path):
    """(position, size, frame number) of each video packet, in decode order."""
    with av.open(str(path)) as container:
        packets = [packet for packet in container.demux(video=0) if packet.size]
        order = sorted(packet.pts for packet in packets)
        return [(packet.pos, packet.size, order.index(packet.pts)) for packet in packets]
