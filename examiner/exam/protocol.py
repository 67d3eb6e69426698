"""What every exam offers, whether it is rendered or read from a folder."""

from typing import Protocol

from examiner.identity import ExamIdentity
from examiner.scene import Key, Scene


class Exam(Protocol):
    """An exam is small and picklable: it travels to each worker, which makes its own scenes."""

    @property
    def identity(self) -> ExamIdentity:
        """Its `keys()` are the arrangements, in the order asked for."""

    def scene(self, key: Key) -> Scene:
        """An arrangement's pictures and truth."""
