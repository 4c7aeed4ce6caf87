"""The recipe file: versioned JSON. docs/formats.md describes it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError

from vidlab.arrays import as_floats, plain
from vidlab.errors import BadValueError, VidlabError, about, brief
from vidlab.files import PathLike, atomic_write, read_whole
from vidlab.recipe.curve import Curve, Ease, Key, Track
from vidlab.recipe.expr import Expr
from vidlab.recipe.random import Chance, Random
from vidlab.recipe.recipe import Recipe
from vidlab.recipe.step import STEP_TYPES, Step

FORMAT = "vidlab.recipe"
VERSION = 1
_OPENERS = {
    FORMAT: ", but a recipe, which Recipe.load opens",
    "vidlab.lab": ", but a lab file; take vl.Lab(clip, file=...).recipe",
}


class StoredModel(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


class _CurveKey(StoredModel):
    frame: float
    value: float
    ease: Ease | None = None
    left: list[float] | None = None
    right: list[float] | None = None


class _Curve(StoredModel):
    curve: list[_CurveKey]
    ease: Ease = "smooth"


class _TrackKey(StoredModel):
    frame: float
    xy: list[float] | None


class _Track(StoredModel):
    track: list[_TrackKey]
    ease: Ease = "linear"


class _Recipe(StoredModel):
    format: Literal["vidlab.recipe"]
    version: Literal[1]
    fill: JsonValue = 0
    interpolation: str = "linear"
    antialias: bool = False
    steps: list[dict[str, Any]]


def value_to_json(value: Any) -> Any:
    match value:
        case Curve():
            keys = [
                {"frame": frame}
                | {name: value_to_json(v) for name, v in vars(key).items() if v is not None}
                for frame, key in value.keys.items()
            ]
            return {"curve": keys, "ease": value.ease}
        case Track():
            keys = [{"frame": frame, "xy": value_to_json(xy)} for frame, xy in value.keys.items()]
            return {"track": keys, "ease": value.ease}
        case Expr():
            return {"expr": value.text}
        case Random():
            return {"random": {name: value_to_json(v) for name, v in value.arguments().items()}}
        case Chance():
            return {"chance": plain(value.p)}
        case Mapping():
            return {"by_name": {name: value_to_json(item) for name, item in value.items()}}
        case np.ndarray():
            return {"per_frame": value.tolist()}
        case tuple():
            return [value_to_json(item) for item in value]
        case float():
            return plain(value)
    return value


def value_from_json(data: Any) -> Any:
    match data:
        case {"curve": _}:
            with format_errors():
                curve = _Curve.model_validate(data)
            keys = [Key(**key.model_dump(exclude={"frame"})) for key in curve.curve]
            return Curve(_by_frame(curve.curve, keys), curve.ease)
        case {"track": _}:
            with format_errors():
                track = _Track.model_validate(data)
            return Track(_by_frame(track.track, [key.xy for key in track.track]), track.ease)
        case {"expr": text, **rest} if not rest:
            return Expr(text)
        case {"per_frame": list(rows), **rest} if not rest:
            if (array := as_floats(rows)) is None:
                raise BadValueError(f"per_frame holds rows of numbers, not {brief(rows)}")
            return array
        case {"random": {"low": low, "high": high, **more}, **rest} if {*more} <= {
            "period"
        } and not rest:
            return Random(
                value_from_json(low), value_from_json(high), value_from_json(more.get("period"))
            )
        case {"chance": p, **rest} if not rest:
            return Chance(p)
        case {"by_name": dict(items), **rest} if not rest:
            return {name: value_from_json(item) for name, item in items.items()}
        case dict():
            raise BadValueError(f"{brief(data)} is not a kind of value that vidlab knows")
        case list():
            return tuple(map(value_from_json, data))
    return data


def _by_frame(records: list[Any], keys: list[Any]) -> dict[float, Any]:
    by_frame = {record.frame: key for record, key in zip(records, keys, strict=True)}
    if len(by_frame) < len(keys):
        raise BadValueError("two keys are on one frame")
    return by_frame


def step_to_json(step: Step) -> dict[str, Any]:
    # Defaults are written too, so that the file keeps its meaning if a default ever changes.
    values = {name: value_to_json(getattr(step, name)) for name in step.fields}
    return {"step": type(step).__name__, **values}


def step_from_json(data: dict[str, Any]) -> Step:
    name = data.get("step")
    if not isinstance(name, str) or name not in STEP_TYPES:
        raise BadValueError(f"unknown step {brief(name)}; the steps are {', '.join(STEP_TYPES)}")
    kind = STEP_TYPES[name]
    given = data.keys() - {"step"}
    if unknown := given - kind.fields.keys():
        raise BadValueError(f"{name} has no parameter {min(unknown)!r}")
    if missing := kind.fields.keys() - kind.defaults.keys() - given:
        raise BadValueError(f"{name} needs {min(missing)!r}")
    values = {}
    for field in given:
        with about(f"{name}.{field}"):
            values[field] = value_from_json(data[field])
    return kind(**values)


def recipe_to_json(recipe: Recipe) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "fill": value_to_json(recipe.fill),
        "interpolation": recipe.interpolation,
        "antialias": recipe.antialias,
        "steps": [step_to_json(step) for step in recipe.steps],
    }


def check_header(data: Any, kind: str, format: str, newest: int) -> None:
    if not isinstance(data, dict) or data.get("format") != format:
        found = data.get("format") if isinstance(data, dict) else None
        hint = _OPENERS.get(found, "") if isinstance(found, str) else ""
        raise BadValueError(f"it is not a vidlab {kind}{hint}")
    if isinstance(version := data.get("version"), int) and version > newest:
        raise BadValueError(
            f"it has format version {version}, and this vidlab reads up to {newest}; upgrade vidlab"
        )


def recipe_from_json(data: Any) -> Recipe:
    check_header(data, "recipe", FORMAT, VERSION)
    with format_errors():
        stored = _Recipe.model_validate(data)
        steps = [step_from_json(step) for step in stored.steps]
    return Recipe(*steps, **stored.model_dump(include={"fill", "interpolation", "antialias"}))


def save_recipe(recipe: Recipe, path: PathLike, overwrite: bool) -> None:
    document = recipe_to_json(recipe)
    steps = ",\n".join(f"    {json.dumps(step)}" for step in document.pop("steps"))
    options = "".join(f'  "{name}": {json.dumps(value)},\n' for name, value in document.items())
    with atomic_write(path, overwrite=overwrite or _is_replaceable(path)) as draft:
        draft.write_text(f'{{\n{options}  "steps": [\n{steps}\n  ]\n}}\n', encoding="utf-8")


def parse_json(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise BadValueError(f"it is not JSON ({error})") from None


def read_json(path: PathLike) -> Any:
    content = read_whole(path)
    with about(str(path)):
        return parse_json(content)


def load_recipe(path: PathLike) -> Recipe:
    data = read_json(path)
    with about(str(path)):
        return recipe_from_json(data)


def _is_replaceable(path: PathLike) -> bool:
    try:
        return Path(path).expanduser().stat().st_size == 0 or bool(load_recipe(path))
    except (OSError, VidlabError):
        return False


@contextmanager
def format_errors() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        raise BadValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except RecursionError:
        raise BadValueError("it is nested too deep") from None
