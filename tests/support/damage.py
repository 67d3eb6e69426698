"""Seeded damage, for the tests that a reader gives a result or a refusal and nothing else."""

import copy

ODD_VALUES = [
    *(None, True, 0, -1, 0.5, 1e30, 10**30, 10**400, float("nan"), float("inf")),
    *("", "x", "7", "²", "\ud800", [], [[]], [None], [0] * 9, {}, {"a": 1}),
]


def damaged_bytes(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 5])):
        at, span = chance.randrange(len(data) + 1), chance.choice([1, 1, 4, 40])
        change = chance.choice(["overwrite", "digits", "drop", "repeat", "cut"])
        data[at : len(data) if change == "cut" else at + span] = {
            "overwrite": chance.randbytes(span),
            "digits": bytes(chance.choices(b"0123456789-.e ", k=span)),
            "repeat": data[at : at + span] * 2,
        }.get(change, b"")
    return bytes(data)


def damaged_value(content, chance):
    """Still valid JSON, with one value somewhere inside replaced or removed."""
    content = holder = copy.deepcopy(content)
    while True:
        key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (holder[key] and isinstance(holder[key], dict | list)) or chance.random() < 0.2:
            break
        holder = holder[key]
    if chance.random() < 0.2:
        del holder[key]
    else:
        holder[key] = chance.choice(ODD_VALUES)
    return content
