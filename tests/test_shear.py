import numpy as np
import reference

import vidlab as vl


def test_shear_slants_pixels_and_points_by_its_angles(device):
    frames = reference.noise(1, 40, 60)
    clip = vl.Clip(frames).to(device).with_points({"corner": (60, 40)})
    out = vl.Recipe(vl.Shear(45, np.degrees(np.arctan(0.5))))(clip)
    matrix = [[1, 1, -20], [0.5, 1, -15], [0, 0, 1]]
    assert reference.gap(out.numpy()[0], reference.warp(frames[0], matrix)) < 0.6
    np.testing.assert_allclose(out.points["corner"], [(80, 55)])
