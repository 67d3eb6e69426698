"""The ways in which an answer can be malformed, in words that a contest's entrant may be given.

A refusal's message comes from the hand-in's process, which could write the exam's answers into it.
So feedback takes only the mistake's name, and the words from here. Needs only Python.
"""

from __future__ import annotations

from enum import Enum

from examiner.errors import Refusal


class Mistake(Enum):
    TRANSPOSED = "a mask of shape (columns, rows), where (rows, columns) is wanted"
    LAST_AXIS = "an array of shape (rows, columns, N), where (N, rows, columns) is wanted"
    AXES = "a stack of masks with too many axes; (N, rows, columns) is wanted"
    NARROW = "a flat or narrow array, such as boxes or points, in place of a mask"
    SIZE = "a mask whose shape is not the picture's; undo any resizing and padding"
    STR = "a Python str in place of an array"
    LIST = "a Python list or tuple in place of an array"
    DICT = "a Python dict in place of an array"
    NUMBER = "a number in place of an array"
    NONE = "None in place of an array"
    NO_ARRAY = "an object that is no array in place of a mask"
    OBJECTS = "an array of Python objects, not booleans"
    TEXT = "an array of text, not booleans"
    DTYPE = "an array that holds neither booleans nor real numbers"
    FRACTIONS = "a mask of fractions, negative numbers or NaN; threshold it to get booleans"
    BACKGROUND = "a label image whose background is not 0"
    DETECTIONS = "detections that do not have one mask each"
    REPORT = "a Report that holds several masks, or none"
    ASSERTED = "asserted pixels outside their mask"
    CONFIDENCE = "a confidence that is not a finite number, 0 or more"
    DOUBT = "a Doubt whose reason is no text"
    SURVEY = "more or fewer answers from survey than it was given pictures"
    TOO_MANY = "too many reports in one picture"
    RAGGED = "masks that are mostly specks or stripes"


class Malformed(Refusal):
    """The refusal of an answer. `shape` is the array's, if that is what is wrong."""

    def __init__(
        self, message: str, mistake: Mistake | None = None, shape: tuple[int, ...] = ()
    ) -> None:
        super().__init__(message)
        self.mistake, self.shape = mistake, shape


IN_PLACE_OF_AN_ARRAY = {
    str: Mistake.STR,
    list: Mistake.LIST,
    tuple: Mistake.LIST,
    dict: Mistake.DICT,
    int: Mistake.NUMBER,
    float: Mistake.NUMBER,
    type(None): Mistake.NONE,
}
BY_DTYPE_KIND = {"O": Mistake.OBJECTS, "U": Mistake.TEXT, "S": Mistake.TEXT}
