"""Seeded random recipes."""

import numpy as np

import vidlab as vl


def random_value(random, low, high, length):
    first, second, third = random.uniform(low, high, 3).round(3).tolist()
    return [
        first,
        random.uniform(low, high, length),
        vl.Curve({0: first, length // 2: vl.Key(second, "linear"), length - 1: third}),
        vl.Expr(f"{first} + ({second} - {first}) * sin(pi * t / 2)"),
    ][random.integers(4)]


def random_recipe(seed, length, size, *, geometry_only=False, **options):
    """Keeps the middle of the picture in view, at about its own scale."""
    random = np.random.default_rng(seed)
    width, height = size

    def value(low, high):
        return random_value(random, low, high, length)

    def side(now):
        return int(now * random.uniform(0.85, 1.15))

    def center():
        x, y = width / 2, height / 2
        track = vl.Track({0: (x - 3, y), length - 1: (x + 2, y + 3)}, "smooth")
        return [None, (value(x - 3, x + 3), y), track][random.integers(3)]

    def corners():
        return [
            (x + random.uniform(-2, 2), y + random.uniform(-2, 2))
            for x, y in [(0, 0), (width, 0), (width, height), (0, height)]
        ]

    makers = [
        lambda: vl.Translate(value(-5, 5), value(-5, 5)),
        lambda: vl.Rotate(value(-180, 180), center()),
        lambda: vl.Rotate(value(-40, 40), expand=True),
        lambda: vl.Scale(value(0.85, 1.15), value(0.85, 1.15), center()),
        lambda: vl.Flip(*(random.random(2) < 0.6)),
        lambda: vl.Crop(side(width), side(height), center()),
        lambda: vl.Resize(side(width), side(height)),
        lambda: vl.Warp([[1, value(-0.05, 0.05), 2], [0.03, 1, value(-3, 3)]]),
        lambda: vl.CornerPin(corners()),
        lambda: vl.GaussianBlur(value(0, 2)),
    ]
    if not geometry_only:
        makers += [
            lambda: vl.Sharpen(value(0, 0.3)),
            lambda: vl.Color(value(0.7, 1), value(0.7, 1), value(0.5, 1), value(-20, 20)),
        ]
        options.setdefault("fill", [0, (200, 100, 50), "edge", "reflect"][random.integers(4)])
    steps, blank = [], vl.Clip(np.zeros((length, height, width), np.uint8))
    for _ in range(random.integers(2, 6)):
        steps.append(makers[random.integers(len(makers))]())
        width, height = vl.Recipe(*steps).plan(blank.scene()).size
    return vl.Recipe(*steps, **options)
