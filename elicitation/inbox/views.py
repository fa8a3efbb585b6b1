"""The list of pending questions, one question, and the history."""

import contextlib
import functools
from collections.abc import Callable
from urllib.parse import urlencode

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import path
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_http_methods, require_safe

from elicitation.inbox.access import principals_of
from elicitation.inbox.cards import Card
from elicitation.inbox.pages import render_page, static_file
from elicitation.inbox.search import MAX_FILTER_LENGTH, search
from elicitation.listing import count_pending, in_inboxes_of, list_questions
from elicitation.store import ElicitationStore
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import AlreadyResolved, Conflict, Invalid, NotFound, VendostoreError
from vendostore.core.db import borrowing
from vendostore.core.http.viewsets import outside_transactions

PAGE_SIZE = 50

# The user's stores, by subject.
Stores = dict[str, ElicitationStore]


def _page(view: Callable[[HttpRequest, Stores], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    @functools.wraps(view)
    def serve(request: HttpRequest) -> HttpResponse:
        try:
            principals = borrowing(principals_of)(request.user)
            return view(request, {each.named_subject(): ElicitationStore(each) for each in principals})
        except VendostoreError as error:
            return render_page(request, "problem.html", {"problem": error.message}, error.http_status)

    return outside_transactions(csrf_protect(login_required(serve)))


@_page
@require_safe
def pending(request: HttpRequest, stores: Stores) -> HttpResponse:
    # A live update names the cards that it has, which spares decrypting and drawing their inputs again.
    known = request.headers.get("Inbox-Known", "").split(",")
    cursor = request.GET.get("cursor")
    listed = _listed(request, stores, "pending", cursor)
    if cursor and not listed["cards"] and not listed["filter"]:
        # The last page has emptied, while earlier ones may still be full.
        listed = _listed(request, stores, "pending", None)
    total = count_pending(in_inboxes_of(list(stores)))
    context = {**listed, "known": known, "total": total, "is_long": total > PAGE_SIZE}
    return render_page(request, "pending.html", context)


@_page
@require_safe
def history(request: HttpRequest, stores: Stores) -> HttpResponse:
    return render_page(request, "history.html", _listed(request, stores, "closed", request.GET.get("cursor")))


@_page
@require_http_methods(["GET", "HEAD", "POST"])
def question(request: HttpRequest, stores: Stores) -> HttpResponse:
    owner, id = request.GET.get("subject", ""), request.GET.get("id", "")
    card = _find(stores, owner, id)
    if request.method != "POST":
        return render_page(request, "question.html", {"card": card})
    try:
        if _answer(request, card):
            return HttpResponseRedirect(card.address, status=303)
    except AlreadyResolved:
        return render_page(
            request, "question.html", {"card": _find(stores, owner, id), "too_late": True}, 409
        )
    return render_page(request, "question.html", {"card": card}, 400)


def _listed(request: HttpRequest, stores: Stores, status: str, cursor: str | None) -> JsonObject:
    text, is_compact = request.GET.get("q", "").strip(), request.GET.get("view") == "compact"
    if len(text) > MAX_FILTER_LENGTH:
        raise Invalid(f"A filter can have at most {MAX_FILTER_LENGTH} characters.")

    def address(**changes: str | None) -> str:
        query = {"q": text, "view": "compact" if is_compact else None, **changes}
        return "?" + urlencode({name: value for name, value in query.items() if value})

    whose = in_inboxes_of(list(stores))
    options: JsonObject = {
        "status": status,
        "newest_first": status == "closed",
        "limit": PAGE_SIZE,
        "cursor": cursor,
    }
    page = search(whose, text, **options) if text else list_questions(whose, **options)
    return {
        "cards": [Card(each, stores[each.approver or each.subject], listed=True) for each in page.items],
        "subjects": list(stores),
        "filter": text,
        "max_filter_length": MAX_FILTER_LENGTH,
        "found": page if text else None,
        "is_compact": is_compact,
        "first_page": cursor and address(),
        "next_page": page.next_cursor and address(cursor=page.next_cursor),
        "unfiltered": address(q=None),
        "other_view": address(view=None if is_compact else "compact", cursor=cursor),
    }


def _find(stores: Stores, owner: str, id: str) -> Card:
    """The store decides who may see a question. A user who is both its owner and its approver answers it."""
    with contextlib.suppress(Invalid):
        for store in [stores[owner]] if owner in stores else stores.values():
            if found := store.get(id, owner=owner):
                return Card(found, stores.get(found.approver or owner, store), listed=False)
    raise NotFound("There is no such question for you. It may be deleted, or meant for someone else.")


def _answer(request: HttpRequest, card: Card) -> bool:
    """False if the answer does not fit. The card's forms then say why."""
    asked, status = card.question, request.POST.get("status", "")
    if request.POST.get("shown") != card.shown:
        raise Conflict(
            "This is not the question that your page showed, or not the user whom it named. "
            "Your answer was not recorded."
        )
    if status not in card.actions:
        raise Invalid("You cannot answer this question in that way.")
    card.reply = card.reply_from(request.POST)
    if result := card.reply.result(status):
        card.store.publish_result(asked.id, None, result, owner=asked.subject)
    elif not card.is_pending:
        raise AlreadyResolved("The question is closed.")
    return result is not None


urlpatterns = [
    path("inbox/", pending, name="inbox"),
    path("inbox/question/", question, name="question"),
    path("inbox/history/", history, name="history"),
    path("inbox/static/<name>", outside_transactions(static_file), name="inbox-static"),
]
