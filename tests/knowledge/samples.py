def contents(entries):
    return [entry.content for entry in entries]


def ids(entries):
    return [entry.id for entry in entries]


def noted(*texts):
    return [{"content": text} for text in texts]


def pointing(**vectors):
    """Entries with the caller's own vectors, each named for its keyword."""
    return [{"id": name, "content": name, "embedding": vector} for name, vector in vectors.items()]
