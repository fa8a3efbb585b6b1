def said(*ids):
    return [{"id": each, "role": "user", "content": f"text of {each}"} for each in ids]


def numbered(count):
    return said(*(f"m{number}" for number in range(count)))


def places(stored):
    return [(each.id, each.seq, each.revision) for each in stored]
