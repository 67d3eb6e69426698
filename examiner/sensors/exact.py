"""The perfect camera: it reads the true depth."""

from examiner.scene import Observation, Truth, View
from examiner.world.render import Rendering


def exact_view(rendering: Rendering) -> View:
    truth = Truth(rendering.ids, rendering.silhouette)
    return View(rendering.camera, truth, lambda: Observation(rendering.depth_mm))
