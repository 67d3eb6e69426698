"""What the camera meets. Each condition is a TOML file here, laid over the standard cell."""

from importlib.resources import files

NAMES = ("exact", "noisy", "cluttered", "clear", "bar")
HELD_OUT = "bar"


def text_of(name: str) -> str:
    """Its first line is a comment that says what it is."""
    return files(__name__).joinpath(f"{name}.toml").read_text(encoding="utf-8")
