"""A lab in a notebook: both what the page shows and what Python holds."""

import numpy as np

from tests.lab.driver import Driver, box_of, middle
from tests.lab.footage import SIZE
from vidlab.recipe.storage import recipe_from_json, value_from_json

IMPORTS = """import time, numpy as np, ipywidgets, vidlab as vl
from vidlab.recipe.storage import recipe_to_json, value_to_json"""
CLIP = "vl.open('pattern.npy', device='cpu')"
SPIN = "vl.Rotate(vl.Curve({0: 0, 30: 40, 59: -20}))"


class OpenedLab(Driver):
    def __init__(self, notebook, nth=0):
        super().__init__(notebook.page, nth)
        self.notebook, self.python = notebook, notebook.python

    @classmethod
    def open(cls, notebook, *steps, points="{}", clip=CLIP, file=None, show="lab"):
        notebook.run(
            f"{IMPORTS}\nclip = {clip}.with_points({points})\n"
            f"lab = vl.Lab(clip, vl.Recipe({', '.join(steps)}), file={file!r})\n{show}"
        )
        lab = cls(notebook)
        lab.wait_for_picture()
        lab.root.focus()
        return lab

    @property
    def recipe(self):
        return recipe_from_json(self.python("recipe_to_json(lab.recipe)"))

    @property
    def names(self):
        return self.python("list(lab.clip.points)")

    def track(self, name):
        return value_from_json(self.python(f"value_to_json(lab.clip.points.track({name!r}))"))

    @property
    def angles(self):
        """The first step's angle keys."""
        return {frame: key.value for frame, key in self.recipe.steps[0].angle.keys.items()}

    def result(self, frame, clip="lab.result"):
        data, shape = self.python(f"(({clip})[{frame}].tobytes(), ({clip}).shape[1:])")
        return np.frombuffer(data, np.uint8).reshape(shape)

    def shows_result(self):
        """The canvas holds exactly Python's pixels for the frame in view. Returns them."""
        self.settle()
        expected = self.result(self.frame)
        np.testing.assert_array_equal(self.pixels("Result", expected.shape[1::-1]), expected)
        return expected

    def at(self, xy, pane="Source"):
        return self.on_picture(pane, xy, SIZE)

    @property
    def zoom(self):
        """Page pixels for one of the source's."""
        return box_of(self.picture("Source"))[2] / SIZE[0]

    @property
    def frame_width(self):
        """Page pixels for one frame, from the ruler's labels."""
        labels = self.get("Frames").locator("text")
        first, last = labels.first, labels.last
        frames = int(last.text_content()) - int(first.text_content())
        return (middle(last)[0] - middle(first)[0]) / frames

    def on_ruler(self, frame):
        label = self.get("Frames").locator("text").first
        x, y = middle(label)
        return x + (frame - int(label.text_content())) * self.frame_width, y
