"""Any frames of a video, shared out among decoders, with damage concealed as players do."""

from __future__ import annotations

import contextlib
import itertools
import warnings
from collections import Counter, deque
from collections.abc import Generator, Iterator

import numpy as np

from vidlab.arrays import Ints
from vidlab.errors import DamagedFramesWarning, MediaError
from vidlab.media import nvdec
from vidlab.media.container import Untimed
from vidlab.media.cursors import Cursor, pool
from vidlab.media.software import SoftwareDecoder
from vidlab.media.video import Video
from vidlab.parallel import core_count
from vidlab.picture import Picture, Run, Source

_MAX_REORDER = 64  # how far after its group's first frame a keyframe can be shown
_READ_ON = 8  # frames worth decoding unasked, to spare a seek
_MAX_BULK = 600  # frames in a group
_MIN_RUN = 12  # frames; shorter groups are read several at a time
# A decoder takes 50 ms to start, in which one at work gives about 70 million pixels.
_PIXELS_THAT_REPAY_A_DECODER = 100e6

_pixels_asked: Counter[nvdec.Kind] = Counter()


class VideoSource(Source):
    def __init__(self, video: Video) -> None:
        self.video = video
        self.size, self.length = video.coding.upright_size, video.length
        self.coding = video.coding
        self.hardware_frames = 0  # how many frames NVDEC has delivered
        self._has_open_groups = False

    def fingerprint(self) -> bytes:
        return self.video.location.fingerprint()

    def hardware(self, device: str) -> nvdec.Kind | str:
        """The kind of NVDEC decoder for this video, or the reason why PyAV decodes it."""
        video = self.video
        return nvdec.kind_for(video.setup, video.coding, video.interlaced, device)

    def workers(self, frames: int, device: str) -> int | None:
        kind = self.hardware(device)
        if isinstance(kind, str):
            return None
        _pixels_asked[kind] += frames * self.size[0] * self.size[1]
        repaid = 1 + int(_pixels_asked[kind] / _PIXELS_THAT_REPAY_A_DECODER)
        return min(repaid, nvdec.engine_count(kind) + 1)

    def runs(self, numbers: Ints, device: str, workers: int) -> list[Run]:
        video = self.video
        video.location.check_unchanged()
        video.check_readable(numbers[-1])
        # Looking for open groups means reading each group, so it waits until one has been seen.
        groups = (
            self._start_groups(numbers) if self._has_open_groups else video.index.group_of(numbers)
        )
        kind, borders = self.hardware(device), [0]
        # NVDEC's engines are shared evenly, and rest between runs; cores differ in their pace.
        parts = workers * (4 if isinstance(kind, str) and workers > 1 else 1)
        for border in (np.flatnonzero(np.diff(groups)) + 1).tolist():
            crosses = border * parts // len(numbers) > borders[-1] * parts // len(numbers)
            if numbers[border] - numbers[border - 1] > _READ_ON or (
                crosses and border - borders[-1] >= _MIN_RUN
            ):
                borders.append(border)
        threads = max(1, (workers if isinstance(kind, str) else core_count()) // len(borders))
        return [
            self._run(numbers[a:b], None if isinstance(kind, str) else kind, threads)
            for a, b in itertools.pairwise([*borders, len(numbers)])
        ]

    def _start_groups(self, numbers: Ints) -> Ints:
        """The group to start decoding from: the one before, for an open group's first frames."""
        index = self.video.index
        groups = index.group_of(numbers)
        for group in sorted(set(groups[numbers - index.firsts[groups] < _MAX_REORDER].tolist())):
            start, stop = np.searchsorted(
                numbers, [index.firsts[group], self.video.key_number(group)]
            )
            groups[start:stop] -= 1
            self._has_open_groups |= bool(stop > start)
        return groups

    def _run(self, numbers: Ints, kind: nvdec.Kind | None, threads: int) -> Run:
        missing = set(numbers.tolist())
        if kind is not None:
            with nvdec.seat(kind), contextlib.suppress(nvdec.NvdecError):
                yield from self._decode_in_bulk(numbers, missing, kind)
                yield from self._decode(missing, kind, threads)
            self.hardware_frames += len(numbers) - len(missing)
        yield from self._decode(missing, None, threads)
        if missing:
            yield from self._conceal(missing)

    def _decode_in_bulk(self, numbers: Ints, missing: set[int], kind: nvdec.Kind) -> Run:
        """Yield from the run's first groups, as long as each is closed and wanted to its end."""
        video, index = self.video, self.video.index
        if kind.codec not in ("h264", "hevc") or not index.timed:
            return
        for groups in _stretches(list(self._whole_groups(numbers))):
            if self._has_open_groups:
                return
            cursor = pool.take_hardware(kind, len(numbers) * self.size[0] * self.size[1])
            cursor.reset(video)
            assert isinstance(cursor.decoder, nvdec.Nvdec)
            first, packets = int(index.firsts[groups[0]]), self._closed_packets(groups)
            count = yield from cursor.decoder.decode_groups(packets, first, missing)
            missing.difference_update(range(first, first + count))
            pool.give_back(cursor)

    def _whole_groups(self, numbers: Ints) -> Iterator[int]:
        index = self.video.index
        for group, frames in itertools.groupby(
            zip(index.group_of(numbers).tolist(), numbers.tolist(), strict=True), lambda x: x[0]
        ):
            (first, end), span = index.firsts[group : group + 2].tolist(), index.span(group)
            *others, (_, last) = frames
            if end - first != span.stop - span.start or span.stop > index.stored:
                return
            if end - last > _READ_ON or (not others and end - first > 1):
                return  # a paused decoder may be nearer, or be wanted for the next call
            if end - first > _MAX_BULK:
                return
            yield group

    def _closed_packets(self, groups: list[int]) -> Iterator[Untimed]:
        """Up to the first group that is open."""
        for group in groups:
            if (packets := self.video.closed_group(group)) is None:
                self._has_open_groups = True
                return
            yield from packets

    def _decode(self, missing: set[int], kind: nvdec.Kind | None, threads: int) -> Run:
        """Yield the frames that decode whole, and strike them from `missing`."""
        if not missing:
            return
        video, group = self.video, int(self._start_groups(np.array([min(missing)]))[0])
        cursor = pool.take_paused(kind, video, video.key_number(group), min(missing), max(missing))
        if cursor is None:
            if kind is None:
                cursor = Cursor(SoftwareDecoder(video.setup, video.coding, threads))
            else:
                cursor = pool.take_hardware(kind, len(missing) * self.size[0] * self.size[1])
            cursor.start(video, group)
        for number, picture, whole in cursor.until(max(missing)):
            if whole and number in missing:
                missing.remove(number)
                yield number, picture
        pool.give_back(cursor)

    def _conceal(self, missing: set[int]) -> Run:
        """Decode from further back, which mends a keyframe that was none; repeat over gaps."""
        concealed: list[int] = []
        group_of = self.video.index.group_of
        for group, frames in itertools.groupby(sorted(missing), group_of):
            due = list(frames)
            starts = [int(group) - 2**power for power in range(int(group).bit_length())]
            for start in [*starts, 0]:
                if due:
                    concealed += yield from self._play_through(start, due, due[-1])
            if due:  # before the video's first picture there is nothing to hold: show the next
                concealed += yield from self._play_through(0, due, self.video.readable - 1, True)
            if due:
                raise MediaError(f"{self.video.location.name}: frame {due[0]} does not decode")
        if concealed:
            warnings.warn(
                f"{self.video.location.name}: damaged frames were concealed: {_ranges(concealed)}. "
                "Those up to the next keyframe may show traces",
                DamagedFramesWarning,
                stacklevel=1,
            )

    def _play_through(
        self, group: int, due: list[int], goal: int, borrow: bool = False
    ) -> Generator[tuple[int, Picture], None, list[int]]:
        """Yield the due frames as a player would show them, and return those it had to conceal."""
        cursor = Cursor(SoftwareDecoder(self.video.setup, self.video.coding))
        cursor.start(self.video, group)
        concealed, waiting, held = [], deque(due), None
        past_the_end = goal + 1, None, False
        for number, picture, whole in itertools.chain(cursor.until(goal), [past_the_end]):
            while waiting and waiting[0] <= number:
                frame = waiting.popleft()
                shown = picture if frame == number or (borrow and held is None) else held
                if shown is not None:
                    due.remove(frame)
                    if frame != number or not whole:
                        concealed.append(frame)
                    yield frame, shown
            if not waiting:
                break
            held = picture
        return concealed


def _stretches(numbers: list[int]) -> list[list[int]]:
    """Sorted numbers, split wherever one is skipped."""
    runs = itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    return [[number for _, number in run] for _, run in runs]


def _ranges(numbers: list[int]) -> str:
    """Such as "3, 17-20"."""
    runs = _stretches(sorted(numbers))
    return ", ".join(f"{run[0]}" if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)
