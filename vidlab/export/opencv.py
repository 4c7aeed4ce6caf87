"""The plan as code that needs NumPy and OpenCV alone."""

from __future__ import annotations

from vidlab.errors import BadValueError
from vidlab.export.standalone import Module
from vidlab.recipe.code import Writer
from vidlab.recipe.geometry import is_perspective
from vidlab.recipe.passes import Cover, Filter, Resample
from vidlab.recipe.plan import Plan
from vidlab.recipe.recipe import Recipe
from vidlab.recipe.route import BEND_UNIT
from vidlab.recipe.step import Bend, Effect, Move

_BORDERS = {"edge": "cv2.BORDER_REPLICATE", "reflect": "cv2.BORDER_REFLECT_101"}

_MOVE = """
def move(points, matrices):
    moved = points @ matrices[..., :2].swapaxes(-1, -2) + matrices[..., None, :, 2]
    return moved[..., :2] / moved[..., 2:]
"""
_RESIZE = """
def resize(frame, size, box):
    # A triangle filter as wide as the step, which OpenCV's resize does not have.
    for count, start, end in zip(size[::-1], box[1::-1], box[:1:-1], strict=True):
        step = (end - start) / count
        radius, centers = max(step, 1), start + (np.arange(count) + 0.5) * step - 0.5
        taps = np.floor(centers - radius) + 1 + np.arange(np.ceil(2 * radius))[:, None]
        weights = np.maximum(1 - abs(taps - centers) / radius, 0).astype(np.float32)
        weights = (weights / weights.sum(axis=0))[..., None, None]
        rows = taps.astype(int).clip(0, len(frame) - 1)
        frame = sum(w * frame[row] for w, row in zip(weights, rows, strict=True))
        frame = frame.swapaxes(0, 1)
    return np.rint(frame).astype(np.uint8, order="C")
"""
_BLUR = """
def blur(frame, sigma_x, sigma_y, radius, mix):
    if radius == 0:
        return frame
    offsets = np.arange(-radius, radius + 1)
    kernels = np.exp(-0.5 * (offsets / np.maximum([[sigma_x], [sigma_y]], 1e-3)) ** 2)
    blurred = cv2.sepFilter2D(frame, cv2.CV_32F, *(k / k.sum() for k in kernels))
    return cv2.addWeighted(frame, 1 - mix, blurred, mix, 0, dtype=cv2.CV_8U)
"""
_COVER = """
def cover(frame, discs):
    y, x = np.ogrid[: len(frame), : frame.shape[1]]
    hidden = [(r >= 0) & ((x - a) ** 2 + (y - b) ** 2 <= r * r) for a, b, r in discs]
    return frame * ~np.any(hidden, axis=0)[..., None]
"""
_BEND = """
def bend(points, table):
    # A thin-plate spline from output to source: a row a pin, then its affine part.
    bent = table[-3, 2:] + points @ table[-2:, 2:]
    for pin in table[:-3]:
        squared = ((points - pin[:2]) ** 2).sum(axis=-1, keepdims=True) + 1e-30
        bent += squared * np.log(squared) * pin[2:]
    return bent
"""
_BENT_MAP = """
def bent_map(size, to_bend, table, to_source):
    pixels = np.indices(size).T.astype(float)
    return move(bend(move(pixels, to_bend), table), to_source).astype(np.float32)
"""
_UNBEND = f"""
def unbend(points, table):
    # Newton's method, from the pin whose source is nearest.
    wanted, pins = points / {BEND_UNIT}, table[:-3, :2]
    guess = pins[((wanted[:, None] - bend(pins, table)) ** 2).sum(axis=2).argmin(axis=1)]
    for _ in range(30):
        at = bend(guess, table)
        slopes = np.stack([bend(guess + d, table) - at for d in 1e-7 * np.eye(2)], axis=2)
        guess = guess - 1e-7 * np.linalg.solve(slopes, (at - wanted)[..., None])[..., 0]
    return guess * {BEND_UNIT}
"""


def check(effect: Effect | None, recipe: Recipe) -> None:
    if isinstance(effect, Move | Bend) and (recipe.interpolation, recipe.fill) == (
        "cubic",
        "reflect",
    ):
        raise BadValueError("OpenCV's cubic warp reflects wrongly; choose another fill, or linear")


def module(plan: Plan, shape: tuple[int, ...], order: list[int] | None, writer: Writer) -> str:
    writer.imports.add("import cv2")
    code, body = Module(writer, shape), []
    code.uses(_MOVE)
    for spec in plan.passes:
        if isinstance(spec, Resample):
            code.uses(_RESIZE)
            body.append(code.call("frame = ", "resize", "frame", spec.size, spec.box, depth=2))
        elif isinstance(spec, Cover):
            code.uses(_COVER)
            discs = code.table("DISCS", spec.reaches.astype(float))
            body.append(code.call("frame = ", "cover", "frame", f"{discs}[i]", depth=2))
        else:
            body += _filter(spec, code)
    frames = [
        f"    out = np.empty({(shape[0], *plan.size[::-1], 3)}, np.uint8)",
        "    for i, frame in enumerate(np.ascontiguousarray(frames)):",
        *body,
        "        out[i] = frame",
        "    frames = out",
    ]
    points = [f"        points = move(points, {code.table('POINT_MATRIX', plan.route.legs[0])})"]
    for bend, leg in zip(plan.route.bends, plan.route.legs[1:], strict=True):
        code.uses(_UNBEND)
        points.append(
            f"        points = np.array(list(map(unbend, points, {code.table('PINS', bend)})))"
        )
        points.append(f"        points = move(points, {code.table('POINT_MATRIX', leg)})")
    return code.text(frames, points, order)


def _filter(spec: Filter, code: Module) -> list[str]:
    lines = []
    if spec.warp is not None:
        method = f"cv2.INTER_{spec.interpolation.upper()}"
        border = (
            {"borderMode": _BORDERS[spec.fill]}
            if isinstance(spec.fill, str)
            else {"borderValue": spec.fill}
        )
        if spec.bend is not None:
            code.uses(_BEND, _BENT_MAP)
            tables = {"TO_BEND": spec.to_bend, "PINS": spec.bend, "TO_SOURCE": spec.sampling}
            rows = (f"{code.table(name, table)}[i]" for name, table in tables.items())
            lines.append(code.call("where = ", "bent_map", spec.size, *rows, depth=2))
            lines.append(
                code.call(
                    "frame = ", "cv2.remap", "frame", "where", None, method, depth=2, **border
                )
            )
        else:
            flat = not is_perspective(spec.warp)
            table = code.table("TO_SOURCE", spec.sampling[:, : 3 - flat])
            name, flags = (
                "cv2.warpAffine" if flat else "cv2.warpPerspective",
                f"{method} | cv2.WARP_INVERSE_MAP",
            )
            lines.append(
                code.call(
                    "frame = ",
                    name,
                    "frame",
                    f"{table}[i]",
                    spec.size,
                    depth=2,
                    flags=flags,
                    **border,
                )
            )
    if spec.blur is not None:
        code.uses(_BLUR)
        lines.append(
            code.call("frame = ", "blur", "frame", f"*{code.table('BLUR', spec.blur)}[i]", depth=2)
        )
    if spec.color is not None:
        lines.append(
            code.call(
                "frame = ",
                "cv2.transform",
                "frame",
                f"{code.table('COLOR', spec.color)}[i]",
                depth=2,
            )
        )
    return lines
