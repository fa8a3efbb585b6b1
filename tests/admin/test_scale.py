"""A page reads about as many rows as it shows, however many the tables hold."""

from pathlib import Path

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from elicitation.models import Question
from knowledge.models import Corpus, Entry, Passage
from tests.admin.pages import first_cells, link, read, url_of
from threads.models import Message, Thread
from vendostore.core.models import Session

ROWS = 4_000


def crowded_pages():
    thread, session = (model.objects.get(subject="crowd", public_id="crowd-1") for model in (Thread, Session))
    starts = [
        *(f"{url_of(model)}?" for model in (Thread, Message, Session, Question, Entry, Corpus, Passage)),
        *(f"{url_of(model)}?subject=crowd" for model in (Thread, Session, Question)),
        f"{url_of(Question)}?subject=crowd&session_name=crowd-1",
        f"{url_of(thread)}?",
        f"{url_of(session)}?",
    ]
    look_ups = [f"{url_of(model)}?subject=crowd&public_id=crowd-7" for model in (Thread, Session, Question)]
    return starts, look_ups


def most_rows_read(plan):
    here = (plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)) * plan["Actual Loops"]
    return max([here, *map(most_rows_read, plan.get("Plans", []))])


def measured(client, url):
    with CaptureQueriesContext(connection) as captured:
        page = read(client, url)
    ours = [query["sql"] for query in captured if 'FROM "vendostore_' in query["sql"]]
    assert 1 <= len(ours) <= 4, url
    with connection.cursor() as cursor:
        for sql in ours:
            cursor.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {sql}")
            assert most_rows_read(cursor.fetchone()[0][0]["Plan"]) <= 200, sql
    return page


@pytest.fixture
def crowd(viewer):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(Path(__file__).with_name("crowd.sql").read_text(), {"n": ROWS})
        yield
        transaction.set_rollback(True)


def test_the_last_pages_and_look_ups_read_few_rows_in_few_queries(viewer, crowd):
    starts, look_ups = crowded_pages()
    for url in starts:
        path = url.partition("?")[0]
        last = measured(viewer, path + link(measured(viewer, url), "Last"))
        measured(viewer, path + link(last, "Previous"))
    for url in look_ups:
        measured(viewer, url)


def test_a_subjects_threads_are_paged_by_activity_with_none_missed(viewer, local, subject):
    for n in range(60):
        local.threads.create(f"{subject}{n}", title=f"t{n}")
    local.threads.append(f"{subject}0", [{}])
    first = read(viewer, url_of(Thread), subject=subject)
    titles = first_cells(first + read(viewer, url_of(Thread) + link(first, "Next")))
    assert titles == ["t0", *(f"t{n}" for n in range(59, 0, -1))]
