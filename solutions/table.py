"""What all our solutions rely on: heights above a table at z = 0."""

from examiner import Picture, Refusal


def require_pose(picture: Picture) -> None:
    """Without one, depth would pass for height, and give believable nonsense."""
    if picture.camera.pose[2, 3] <= 0:
        raise Refusal(
            "This solution works from heights above the table, and the picture has no camera pose "
            "above one. Give cam_R_w2c and cam_t_w2c in scene_camera.json."
        )
