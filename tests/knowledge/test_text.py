"""Passages and terms."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from knowledge import passages
from knowledge.embedders.local import LocalEmbedder
from knowledge.search.terms import index_terms, query_terms


@given(st.text("ab .\n，漢", max_size=900), st.integers(40, 200), st.integers(33, 200))
def test_passages_fit_and_leave_out_only_blanks(text, size, most):
    spans = passages.split(text, size, lambda passage: len(passage) <= most)
    covered = {at for start, stop in spans for at in range(start, stop)}
    assert all(at in covered or letter.isspace() for at, letter in enumerate(text))
    assert all(0 < stop - start <= min(size, most) and text[start:stop].strip() for start, stop in spans)
    assert sum(stop - start for start, stop in spans) <= 2 * len(text)


def test_passages_end_with_sentences_and_no_identifier_is_lost_to_a_cut():
    prose = "This sentence is of middling length. " * 100
    assert all(prose[start:stop].endswith(". ") for start, stop in passages.split(prose, 800))
    unbroken = "".join(f"<INV-{number}>" for number in range(1000))
    pieces = "|".join(unbroken[start:stop] for start, stop in passages.split(unbroken, 800))
    assert all(f"<INV-{number}>" in pieces for number in range(1000))


def test_text_that_is_dense_in_tokens_is_cut_to_fit_the_model():
    embedder, text = LocalEmbedder(), "1,2;3{4}" * 100
    spans = passages.split(text, embedder.passage_length, embedder.fits)
    assert len(spans) > 3
    assert all(embedder.embed([text[start:stop]]).tokens < 256 for start, stop in spans)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("refunding", "Refunds"),
        ("get_invoice", "getInvoice()"),
        ("github", "GitHub"),
        ("INV-20931", "/files/inv_20931.pdf"),
        ("INV-20931", "ＩＮＶ‑20931"),
        ("v1.2.3", "(v1.2.3)."),
        ("café", "cafe\u0301"),
        ("lodz da nang tromso", "Łódź, Đà Nẵng, Tromsø"),
        ("istanbul", "İSTANBUL"),
        ("iPhone", "新しいiPhoneを買った"),
        ("猫", "我的猫很可爱"),
        ("שלום", "שָׁלוֹם"),
        ("to be", "To be or not"),
    ],
)
def test_other_spellings_share_all_of_a_querys_terms(query, text):
    assert set() < set(query_terms(query)) <= set(index_terms(text).split())


def test_common_words_are_dropped_from_a_query_unless_they_are_acronyms():
    assert query_terms("who runs IT in the US?") == ["run", "it", "us"]


@given(st.text())
def test_any_text_has_terms_that_single_spaces_keep_apart(text):
    terms = index_terms(text)
    assert terms == " ".join(terms.split())
    assert set(query_terms(text)) <= set(terms.split())
