"""Cutting long content into overlapping passages that a model can read whole."""

from collections.abc import Callable, Iterator, Sequence

Span = tuple[int, int]

# Where to cut, best first.
_BREAKS = (("\n\n",), ("\n",), (". ", "? ", "! ", "。", "？", "！"), (" ", "\t"), (",", "，", "、"))
_LINE_OR_SENTENCE = (*_BREAKS[1], *_BREAKS[2])
_SMALLEST = 32
_SHORTEST_CLOSING = 16


def split(text: str, size: int, fits: Callable[[str], bool] | None = None) -> list[Span]:
    """Spans of at most `size` characters that pass `fits` and together hold all but blank stretches."""
    spans = list(_split(text, 0, len(text), size, fits))
    if len(spans) > 1:
        # Long output tends to end with its outcome, which would drown in a passage of routine lines.
        start, stop = spans[-1]
        closing = _last_break(text, start, start + len(text[start:stop].rstrip()) - 1, [_LINE_OR_SENTENCE])
        if len(text[closing:stop].strip()) >= _SHORTEST_CLOSING:
            spans.append((closing, stop))
    return spans


def _split(text: str, start: int, end: int, size: int, fits: Callable[[str], bool] | None) -> Iterator[Span]:
    for left, right in _windows(text, start, end, size):
        passage = text[left:right]
        if passage.isspace():
            continue
        if fits is None or len(passage) <= _SMALLEST or fits(passage):
            yield left, right
        else:
            # Numbers, code and many scripts take far more tokens per character than English does.
            yield from _split(text, left, right, len(passage) * 2 // 3, fits)


def _windows(text: str, start: int, end: int, size: int) -> Iterator[Span]:
    overlap = min(size // 8, 200)
    while end - start > size:
        cut = _last_break(text, start + size // 2, start + size)
        yield start, cut
        # The overlap keeps whole a phrase that the cut went through.
        start = _first_break(text, cut - overlap, cut)
    if end > start:
        yield start, end


def _last_break(text: str, low: int, high: int, breaks: Sequence[Sequence[str]] = _BREAKS) -> int:
    for marks in breaks:
        if found := [at + len(mark) for mark in marks if (at := text.rfind(mark, low, high)) >= 0]:
            return max(found)
    return high


def _first_break(text: str, low: int, high: int) -> int:
    for marks in _BREAKS:
        if found := [at + len(mark) for mark in marks if (at := text.find(mark, low, high)) >= 0]:
            return min(found)
    return low
