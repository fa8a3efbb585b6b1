"""The words that keyword search matches on, for any script.

Terms are stored with each passage, so after a change here `reembed --all` must rebuild them.
"""

import functools
import re
import threading
import unicodedata
from collections.abc import Iterator

import Stemmer

_MAX_TERM_LENGTH = 64
_MAX_QUERY_TERMS = 256

# Scripts that put no spaces between words (and Korean, which glues particles on) are cut into letter pairs.
_SYLLABLE_WORDS = "\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
_UNSPACED = f"{_SYLLABLE_WORDS}\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc-\u30ff"
_WORD_OF_ONE_LETTER = re.compile(f"[{_SYLLABLE_WORDS}]")
# Accents, Hebrew points and Arabic vowel signs: people search with and without them.
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f]")
# Normalising sorts a run of combining marks in quadratic time, so a run longer than any term is broken up.
_PILE_OF_MARKS = re.compile(rf"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){{{_MAX_TERM_LENGTH}}}")
_TYPOGRAPHY = str.maketrans({"\u00ad": None, "\u2010": "-", "\u2011": "-", "\u0131": "i", "\ufe0f": None})
# Unicode does not split a stroke from its letter, as it does other accents.
_STROKES = str.maketrans("\u0111\u0127\u0142\u00f8", "dhlo")
_PART_BOUNDARY = re.compile(r"[-_.]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LETTERS_THEN_DIGITS = re.compile(r"([a-zA-Z]{2,})(\d{2,})")
_STEMMER_OF_SCRIPT = {"ARABIC": "arabic", "CYRILLIC": "russian", "DEVANAGARI": "hindi", "GREEK": "greek"}
_stemming = threading.Lock()

_FUNCTION_WORDS = """
    a about am an and any are as at be been being but by can could d did do does doing for from had has have
    having he her hers him his how i if in into is it its ll m me my no not of on or our re s she should so
    some such t than that the their them then there these they this those to us ve was we were what when where
    which while who whom why will with would you your
"""
_STOP_WORDS = frozenset(_FUNCTION_WORDS.split())


def index_terms(text: str) -> str:
    """Every term of a text, repeats included, with single spaces between."""
    chunks = text.split()
    short = max(map(len, chunks), default=0) <= _MAX_TERM_LENGTH
    return " ".join(filter(None, map(_remembered_terms if short else _terms_of_any_chunk, chunks)))


def query_terms(text: str) -> list[str]:
    """The distinct terms to look for. Words such as "the" count only when there is nothing else."""
    words = list(_words(text))
    telling = [word for word in words if word.casefold() not in _STOP_WORDS or _is_acronym(word)]
    return list(dict.fromkeys(map(_term, telling or words)))[:_MAX_QUERY_TERMS]


def is_identifier(term: str) -> bool:
    """Whether a term looks like an order number, a code or a hash, and not like a year or a count."""
    return len(term) >= 5 and not term.isalpha() and sum(map(str.isdigit, term)) >= 3


def spell_out(identifier: str) -> str:
    """`getInvoice` or `get_invoice` as the words that a model knows."""
    return _PART_BOUNDARY.sub(" ", identifier).strip()


def _is_acronym(word: str) -> bool:
    return len(word) > 1 and word.isupper()


def _chunk_terms(chunk: str) -> str:
    return " ".join(map(_term, _words(chunk)))


_remembered_terms = functools.lru_cache(50_000)(_chunk_terms)


def _terms_of_any_chunk(chunk: str) -> str:
    return _remembered_terms(chunk) if len(chunk) <= _MAX_TERM_LENGTH else _chunk_terms(chunk)


def _words(text: str) -> Iterator[str]:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _PILE_OF_MARKS.sub(r"\g<0> ", text)).translate(_TYPOGRAPHY)
    for unspaced, word in _word_pattern().findall(text):
        if unspaced:
            yield from _WORD_OF_ONE_LETTER.findall(unspaced) if len(unspaced) > 1 else unspaced
            yield from (unspaced[at : at + 2] for at in range(len(unspaced) - 1))
            continue
        # An identifier is found by its parts and, with more weight, whole: inv, 20931 and inv20931.
        numbered = _LETTERS_THEN_DIGITS.fullmatch(word)
        parts = numbered.groups() if numbered else _PART_BOUNDARY.split(word)
        yield from parts
        if len(parts) > 1:
            yield word if "." in word else "".join(parts)


@functools.cache
def _word_pattern() -> re.Pattern[str]:
    # `\w` leaves out combining marks, which are the vowels of Indic scripts.
    marks = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c).startswith("M"))
    letter = rf"[^\W_{_UNSPACED}]"
    # The repeated groups are atomic: in Python 3.11.2 (Debian 12), `(?:...)*+` keeps part of a failed repeat.
    part = rf"{letter}++(?>[{marks}]++{letter}*+)*+"
    return re.compile(rf"([{_UNSPACED}]+)|({part}(?>(?:-|_++|(?<=\d)\.(?=\d)){part})*+)")


@functools.lru_cache(10_000)
def _stem(word: str) -> str:
    language = _STEMMER_OF_SCRIPT.get(unicodedata.name(word[0], "").partition(" ")[0], "english")
    # Other languages' stemmers need their marks; the English one must not see any.
    given = _without_marks(word) if language == "english" else word
    with _stemming:
        stem = _stemmer(language).stemWord(given)
    return _without_marks(stem) or word


def _term(word: str) -> str:
    return _stem(word[:_MAX_TERM_LENGTH].casefold())


def _without_marks(word: str) -> str:
    if word.isascii():
        return word
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", word)).translate(_STROKES)
    return unicodedata.normalize("NFC", bare)


@functools.cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)
