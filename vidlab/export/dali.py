"""The plan as code for NVIDIA DALI's dynamic mode."""

from __future__ import annotations

from typing import Any

import numpy as np

from vidlab.errors import BadValueError
from vidlab.export.standalone import Module
from vidlab.recipe.code import Writer
from vidlab.recipe.geometry import affine, is_perspective
from vidlab.recipe.passes import Filter, Resample
from vidlab.recipe.plan import Plan
from vidlab.recipe.recipe import Recipe
from vidlab.recipe.step import Bend, Effect, Hide, Move

_BORDERS = {"edge": '"replicate"', "reflect": '"reflect_101"'}
_METHODS = {"linear": "types.INTERP_LINEAR", "nearest": "types.INTERP_NN"}

_PER_FRAME = """
def per_frame(rows, dtype=np.float32):
    return ndd.per_frame(ndd.as_batch([np.ascontiguousarray(rows, dtype)]))
"""
_BEGIN = """\
    # Frames that come from the host go back to it, whichever device does the work.
    from_host = isinstance(frames, np.ndarray)
    frames = np.ascontiguousarray(frames) if from_host else frames
    video = ndd.as_batch([frames], layout="FHWC", device=device)"""
_END = """\
    frames = video.tensors[0]
    frames = np.array(frames.cpu()) if from_host else frames.evaluate()"""


def check(effect: Effect | None, recipe: Recipe) -> None:
    if isinstance(effect, Bend | Hide):
        what = "bend a picture" if isinstance(effect, Bend) else "paint discs"
        raise BadValueError(f"DALI has no operator to {what} frame by frame; export to opencv")
    if isinstance(effect, Move) and recipe.interpolation not in _METHODS:
        raise BadValueError(f"DALI's warp has no {recipe.interpolation} interpolation")


def module(plan: Plan, shape: tuple[int, ...], order: list[int] | None, writer: Writer) -> str:
    writer.imports |= {"import nvidia.dali.experimental.dynamic as ndd"}
    code, frames = Module(writer, shape), [_BEGIN]
    code.uses(_PER_FRAME)
    for spec in plan.passes:
        if isinstance(spec, Resample):
            region: dict[str, Any] = {"roi_start": spec.box[1::-1], "roi_end": spec.box[:1:-1]}
            frames.append(
                code.call("video = ", "ndd.resize", "video", size=spec.size[::-1], **region)
            )
        elif isinstance(spec, Filter):
            frames += _warp(spec, code) + _blur(spec, code) + _color(spec, code)
    if any("types." in line for line in frames):
        writer.imports.add("from nvidia.dali import types")
    flat = not is_perspective(plan.matrices)
    matrices = f"per_frame({code.table('POINT_MATRIX', plan.matrices[:, : 3 - flat])})"
    points = [
        code.call("points = ", "ndd.coord_transform", "per_frame(points)", depth=2, MT=matrices),
        "        points = np.array(points.tensors[0])",
        *([] if flat else ["        points = points[..., :2] / points[..., 2:]"]),
    ]
    return code.text([*frames, _END], points, order, ", device=None")


def _warp(spec: Filter, code: Module) -> list[str]:
    if spec.warp is None:
        return []
    # DALI counts from the first pixel's corner, and the plan's table from its centre.
    to_source = affine(x=0.5, y=0.5) @ spec.sampling @ affine(x=-0.5, y=-0.5)
    options: dict[str, Any] = {"size": spec.size[::-1], "interp_type": _METHODS[spec.interpolation]}
    grey = not isinstance(spec.fill, str) and len(set(spec.fill)) == 1
    if (grey or spec.fill == "edge") and not is_perspective(spec.warp):
        name, to_source = "ndd.warp_affine", to_source[:, :2]
        options |= {"fill_value": spec.fill[0]} if grey else {}
    else:
        name = "ndd.experimental.warp_perspective"
        options |= (
            {"border_mode": _BORDERS[spec.fill]}
            if isinstance(spec.fill, str)
            else {"fill_value": list(spec.fill)}
        )
    matrix = f"per_frame({code.table('TO_SOURCE', to_source)})"
    return [code.call("video = ", name, "video", matrix=matrix, **options)]


def _blur(spec: Filter, code: Module) -> list[str]:
    if spec.blur is None:
        return []
    # DALI takes a sigma of 0 as not given, and lists the axes from the top down.
    sigmas = np.maximum(spec.blur[:, 1::-1], 1e-3)
    sigmas = sigmas[:, 0] if (sigmas[:, 0] == sigmas[:, 1]).all() else sigmas
    windows, mix = (2 * spec.blur[:, 2] + 1).astype(int), spec.blur[:, 3]
    options: dict[str, Any] = {
        "sigma": f"per_frame({code.table('SIGMA', sigmas)})",
        "window_size": f"per_frame({code.table('WINDOW', windows)}, np.int32)",
    }
    if (mix == 1).all():
        return [code.call("video = ", "ndd.gaussian_blur", "video", **options)]
    gain = f"per_frame({code.table('AMOUNT', -mix)})"
    return [
        code.call(
            "detail = video - ", "ndd.gaussian_blur", "video", dtype="ndd.float32", **options
        ),
        code.call("detail = ", "ndd.brightness", "detail", brightness=gain),
        code.call("video = ", "ndd.cast", "video + detail", dtype="ndd.uint8"),
    ]


def _color(spec: Filter, code: Module) -> list[str]:
    if spec.color is None:
        return []
    matrices = f"per_frame({code.table('COLOR', spec.color)})"
    return [code.call("video = ", "ndd.coord_transform", "video", MT=matrices, dtype="ndd.uint8")]
