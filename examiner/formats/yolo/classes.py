"""The names of YOLO's classes, which lie beside the labels, so that --category may give a name."""

from typing import Any

from examiner.formats.archive import Member

CLASS_FILES = ("data.yaml", "dataset.yaml", "classes.txt", "obj.names")
_LONGEST = 2**16


def class_names(member: Member) -> dict[object, str]:
    """A file that cannot be read names none: the classes can still be chosen by number."""
    text = member.read()[:_LONGEST].decode("utf-8-sig", errors="replace")
    if member.ending != ".yaml":
        return dict(enumerate(line.strip() for line in text.splitlines() if line.strip()))
    import yaml

    try:
        content: Any = yaml.load(text, yaml.BaseLoader)  # only texts, lists and mappings
    except (yaml.YAMLError, RecursionError):
        return {}
    names = content.get("names") if isinstance(content, dict) else None
    names = dict(enumerate(names)) if isinstance(names, list) else names
    pairs = names.items() if isinstance(names, dict) else ()
    return {key: name for key, name in pairs if isinstance(name, str)}
