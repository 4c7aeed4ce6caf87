"""A clip and a recipe that use every step and every kind of value. tests/stored holds them."""

import numpy as np

import vidlab as vl

LENGTH = 6
RAMP = np.arange(LENGTH, dtype=float)


def bare_clip():
    return vl.Clip((np.arange(LENGTH * 48 * 64 * 3) % 251).astype(np.uint8).reshape(-1, 48, 64, 3))


def clip():
    measured = np.column_stack([40 + RAMP, 30 - RAMP / 4])
    measured[4] = np.nan
    return bare_clip().with_points(
        {
            "left": (10, 12),
            "right": vl.Track({0: (50, 10), 2: None, 3: (52, 14)}, "smooth"),
            "mouse 1/näse": vl.Positions(measured, out_of_shot=[1], confidence=RAMP / 8),
        }
    )


def recipe():
    curve = vl.Curve({0: vl.Key(0, right=(1, 2)), 2: vl.Key(5, "hold", left=(-1, 0)), 5: -3})
    return vl.Recipe(
        vl.Stabilize(["left", "right"], "rigid", reference=3, smooth=2, crop=True),
        vl.Stabilize(model="translation", reference={"left": (12, 12)}),
        vl.Translate(RAMP / 2, vl.Expr("sin(pi * t) * height / 48")),
        vl.Rotate(curve, center="left", expand=True),
        vl.Scale(vl.Random(0.9, 1.1), vl.Random(0.9, vl.Curve({0: 1, 5: 1.2}, "linear"), period=3)),
        vl.Shear(3, -2, center=vl.Track({0: (30, 20), 5: (34, 22)})),
        vl.Flip(vl.Chance(0.5), True, swap=[("left", "right")]),
        vl.Warp([[1, 0.1, 0], [0, 1, 2], [0.001, 0, 1]]),
        vl.CornerPin([(1, 1), vl.Track({0: (62, 0), 5: (60, 3)}), (64, 48), (0, 46)]),
        vl.Pin({"left": (12, 30), "right": vl.Track({0: (50, 30), 5: (48, 28)})}),
        vl.Crop(56, 40, center=(vl.Expr("30 + frame"), 24)),
        vl.Resize(42),
        vl.GaussianBlur(1.5, window=[1, 3, 5, 5, 3, 1]),
        vl.Sharpen(0.5, 2, bypass=True),
        vl.Color(1.1, 0.9, 0.8, 15),
        vl.Redact(["left"], 3),
        fill=(10, 20, 30),
        interpolation="cubic",
        antialias=True,
    )
