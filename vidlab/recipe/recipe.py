"""A recipe: steps, and how the picture is sampled."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from vidlab.arrays import whole_number
from vidlab.errors import BadValueError, about, brief
from vidlab.files import PathLike
from vidlab.limits import MAX_STEPS, check_count
from vidlab.recipe.code import Call, Code
from vidlab.recipe.fields import Flag, Stretch
from vidlab.recipe.packing import Sampling
from vidlab.recipe.passes import Fill, Interpolation
from vidlab.recipe.plan import Plan, make_plan
from vidlab.recipe.scene import Scene
from vidlab.recipe.step import Step

if TYPE_CHECKING:
    import pandas as pd

    from vidlab.clip import Clip

_INTERPOLATIONS = get_args(Interpolation)
_DEFAULTS = {"fill": 0, "interpolation": "linear", "antialias": False}


class Recipe:
    """Steps, applied in the order written. Immutable; call it on a clip.

    `fill` stands where the picture has moved away: a grey level, an RGB triple, "edge" or
    "reflect".
    """

    def __init__(
        self,
        *steps: Step,
        fill: int | tuple[int, int, int] | str = 0,
        interpolation: Interpolation = "linear",
        antialias: bool = False,
    ) -> None:
        check_count(len(steps), "steps", MAX_STEPS)
        for step in steps:
            if not isinstance(step, Step):
                raise BadValueError(f"a Recipe takes steps, such as Rotate(10), not {brief(step)}")
        if not isinstance(interpolation, str) or interpolation not in _INTERPOLATIONS:
            choices = ", ".join(map(repr, _INTERPOLATIONS))
            raise BadValueError(f"interpolation is one of {choices}, not {brief(interpolation)}")
        if type(antialias) is not bool:
            with about("antialias"):
                Flag().check(antialias)
        self._steps = steps
        self._is_random = any(step.is_random for step in steps)
        self._reads_seconds = any(step.reads_seconds for step in steps)
        self._placed = _placed(steps) if self._is_random else steps
        self._last_plan: tuple[object, Plan] | None = None
        self._options: dict[str, Any] = {
            "fill": _checked_fill(fill),
            "interpolation": interpolation,
            "antialias": bool(antialias),
        }

    @property
    def steps(self) -> tuple[Step, ...]:
        return self._steps

    @property
    def fill(self) -> int | Fill:
        return self._options["fill"]

    @property
    def interpolation(self) -> Interpolation:
        return self._options["interpolation"]

    @property
    def antialias(self) -> bool:
        return self._options["antialias"]

    def replace(self, *, steps: Any = None, **options: Any) -> Recipe:
        """A copy with other steps or options."""
        return Recipe(*(self._steps if steps is None else steps), **(self._options | options))

    def __call__(self, clip: Clip, seed: int = 0) -> Clip:
        """The clip after these steps. Parameters are checked now; pixels are made on demand."""
        return _checked_clip(clip).apply(self, seed=seed)

    def plan(self, scene: Scene) -> Plan:
        # The last plan that nothing but size, length and seed decided serves the next such clip.
        plain = scene.widen is None and not (scene.points or scene.box_names or self._reads_seconds)
        key, last = (scene.size, scene.length, scene.seed) if plain else None, self._last_plan
        if plain and last is not None and last[0] == key:
            return last[1]
        fill = (self.fill,) * 3 if isinstance(self.fill, int) else self.fill
        if plain:
            # Without its seconds, which would keep a file open.
            scene = Scene(scene.size, scene.length, scene.frames, {}, _never_read, seed=scene.seed)
        plan = make_plan(self._placed, scene, Sampling(fill, self.interpolation, self.antialias))
        self._last_plan = (key, plan) if plain else last
        return plan

    @property
    def is_random(self) -> bool:
        """Whether the seed matters."""
        return self._is_random

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_last_plan": None}

    def values(self, clip: Clip, seed: int = 0) -> pd.DataFrame:
        """Every parameter on every frame, in columns such as "Rotate.angle" and "Rotate2.angle"."""
        import pandas as pd

        columns = {}
        seen: Counter[str] = Counter()
        stages = self.plan(_checked_clip(clip).scene(seed=seed)).stages
        for step, stage in zip(self._steps, stages, strict=True):
            kind = type(step).__name__
            seen[kind] += 1
            label = kind if seen[kind] == 1 else f"{kind}{seen[kind]}"
            for name, field in step.fields.items():
                evaluated = getattr(stage.params, name, None)
                if evaluated is not None and name != "bypass":
                    for suffix, column in field.columns(evaluated):
                        columns[f"{label}.{name}{suffix}"] = column
        return pd.DataFrame(columns, index=pd.RangeIndex(len(clip), name="frame"))

    def rescale(self, made_on: Clip, clip: Clip) -> Recipe:
        """The recipe that does to `clip` what this one does to `made_on`, in pixels and frames."""
        old, new = _checked_clip(made_on), _checked_clip(clip)
        stretch = Stretch(new.width / old.width, new.height / old.height, len(old), len(new))
        return self.replace(steps=[step.rescale(stretch) for step in self._steps])

    def to_code(
        self, target: str = "vidlab", clip: Clip | None = None, *, bake: bool = False, seed: int = 0
    ) -> Code:
        """Python source: "vidlab" defines `recipe`; "dali" and "opencv" define `apply` for a clip.

        `bake` freezes the values that randomness and points take on this clip.
        """
        from vidlab.export.targets import recipe_code

        return recipe_code(self, target, clip, bake, seed)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a JSON file. It replaces an earlier recipe; any other file needs `overwrite`."""
        from vidlab.recipe.storage import save_recipe

        save_recipe(self, path, overwrite)

    @staticmethod
    def load(path: PathLike) -> Recipe:
        from vidlab.recipe.storage import load_recipe

        return load_recipe(path)

    def as_call(self) -> Call:
        given = {name: value for name, value in self._options.items() if value != _DEFAULTS[name]}
        return Call(Recipe, self._steps, given)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Recipe):
            return NotImplemented
        return (self._steps, self._options) == (other._steps, other._options)

    def __hash__(self) -> int:
        return hash((self._steps, *self._options.values()))

    def __repr__(self) -> str:
        return self.as_call().summary()


def _placed(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    kinds = list(map(type, steps))
    return tuple(step.placed(kinds[:place].count(type(step))) for place, step in enumerate(steps))


def _never_read() -> Any:
    raise AssertionError("no formula of this recipe reads seconds")


def _checked_fill(fill: Any) -> int | Fill:
    if isinstance(fill, str) and fill in ("edge", "reflect"):
        return "edge" if fill == "edge" else "reflect"
    if type(fill) is int and 0 <= fill <= 255:
        return fill
    with about("fill is a grey level, an RGB triple, 'edge' or 'reflect'"):
        if (isinstance(fill, list | tuple) or np.ndim(fill) == 1) and len(fill) == 3:
            red, green, blue = (whole_number(level, 0, 255) for level in fill)
            return red, green, blue
        return whole_number(fill, 0, 255)


def _checked_clip(clip: Clip) -> Clip:
    if not hasattr(clip, "scene"):
        raise BadValueError(
            f"expected a Clip, not {type(clip).__name__}; use vl.open(path) or vl.Clip(frames)"
        )
    return clip
