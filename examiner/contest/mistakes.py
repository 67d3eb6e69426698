"""What was wrong with a malformed answer, in words that an entrant may be given.

The refusal comes from the hand-in's process, which could write the exam's answers into it. So it
only chooses among the words here, and no character of it is passed on.
"""

import re

_TYPES = ("str", "bytes", "int", "float", "bool", "dict", "list", "tuple", "set", "NoneType")
_DTYPES = {"object": "Python objects", "complex": "complex numbers", "[<>|][US]": "text"}
_SHAPE = "A mask has shape .*"
_MISTAKES = {
    _SHAPE + "transposed": "a mask of shape (columns, rows), where (rows, columns) is wanted",
    _SHAPE
    + "last axis": "an array of shape (rows, columns, N), where (N, rows, columns) is wanted",
    _SHAPE + "Stack masks": "a stack of masks with too many axes; (N, rows, columns) is wanted",
    _SHAPE + "not masks": "a flat or narrow array, such as boxes or points, in place of a mask",
    _SHAPE: "a mask whose shape is not the picture's; undo any resizing and padding",
    **{rf"Got .*\({name}\), no array": f"a Python {name} in place of an array" for name in _TYPES},
    "Got .*, no array": "an object that is no array in place of a mask",
    **{f"Got an array of {d}": f"an array of {of}, not booleans" for d, of in _DTYPES.items()},
    "Got an array of": "an array that holds neither booleans nor numbers",
    "A mask holds": "a mask of fractions, negative numbers or NaN; threshold it to get booleans",
    "Most of it is 255|A label image holds -1": "a label image whose background is not 0",
    r"Got \d+ masks for": "detections that do not have one mask each",
    "A Report's": "a Report that holds several masks, or none",
    r"\d+ asserted pixels": "asserted pixels outside their mask",
    "A confidence is": "a confidence that is not a finite number, 0 or more",
    "A Doubt's reason": "a Doubt whose reason is no text",
    "survey returned": "more or fewer answers from survey than it was given pictures",
    r"More than \d+ reports": "too many reports in one picture",
    "One picture's masks take": "masks that are mostly specks or stripes",
}
"""By the pattern that our own refusal begins with. The first that fits is taken."""


def mistake_in(refusal: str) -> str | None:
    fitting = (words for start, words in _MISTAKES.items() if re.match(start, refusal, re.DOTALL))
    return next(fitting, None)


def shapes_in(refusal: str) -> tuple[str, str] | None:
    """The shape that was given and the picture's. These are the process's own digits."""
    shape = r"(\([0-9, ]{0,40}\))"
    found = re.match(f"A mask has shape {shape}, but the picture's is {shape}", refusal)
    return found and (found[1], found[2])
