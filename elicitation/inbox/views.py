"""The list of pending questions, one question, and the history."""

import functools
from collections.abc import Callable

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import path
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_http_methods, require_safe

from elicitation.inbox.access import principals_of
from elicitation.inbox.cards import Card
from elicitation.inbox.forms import AnswerForm
from elicitation.inbox.pages import render_page, static_file
from elicitation.listing import answered_by, count_pending, list_questions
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
    listed = _listed(stores, "pending", cursor)
    if cursor and not listed["cards"]:
        # The last page has emptied, while earlier ones may still be full.
        listed, cursor = _listed(stores, "pending", None), None
    context = {
        **listed,
        "known": known,
        "total": count_pending(answered_by(list(stores))),
        "is_first_page": not cursor,
    }
    return render_page(request, "pending.html", context)


@_page
@require_safe
def history(request: HttpRequest, stores: Stores) -> HttpResponse:
    return render_page(request, "history.html", _listed(stores, "closed", request.GET.get("cursor")))


@_page
@require_http_methods(["GET", "HEAD", "POST"])
def question(request: HttpRequest, stores: Stores) -> HttpResponse:
    store = stores.get(request.GET.get("subject", ""))
    card = _find(store, request.GET.get("id", ""))
    if store is None or request.method != "POST":
        return render_page(request, "question.html", {"card": card})
    try:
        if _answer(request, store, card):
            return HttpResponseRedirect(card.address, status=303)
    except AlreadyResolved:
        context = {"card": _find(store, card.question.id), "too_late": True}
        return render_page(request, "question.html", context, 409)
    return render_page(request, "question.html", {"card": card}, 400)


def _listed(stores: Stores, status: str, cursor: str | None) -> JsonObject:
    page = list_questions(
        answered_by(list(stores)),
        status=status,
        newest_first=status == "closed",
        limit=PAGE_SIZE,
        cursor=cursor,
    )
    cards = [Card(each, stores[each.approver or each.subject], listed=True) for each in page.items]
    return {"cards": cards, "next_cursor": page.next_cursor, "subjects": list(stores)}


def _find(store: ElicitationStore | None, id: str) -> Card:
    try:
        found = store and store.get(id)
    except Invalid:
        found = None
    if not store or not found:
        raise NotFound("There is no such question for you. It may be deleted, or meant for someone else.")
    return Card(found, store, listed=False)


def _answer(request: HttpRequest, store: ElicitationStore, card: Card) -> bool:
    """False if the answer does not fit. The card's form then says why."""
    asked, status = card.question, request.POST.get("status")
    if request.POST.get("shown") != card.shown:
        raise Conflict(
            "This is not the question that your page showed, or not the user whom it named. "
            "Your answer was not recorded."
        )
    if status == "decline":
        store.publish_result(asked.id, None, {"status": status})
        return True
    # A URL question is accepted by the site behind it, once the step is really done.
    if status != "accept" or asked.mode == "url":
        raise Invalid("This question cannot be answered in that way.")
    form = card.form = AnswerForm(asked.requested_schema, card.key, request.POST)
    if form.is_valid():
        try:
            store.publish_result(asked.id, None, {"status": status, "content": form.content()})
            return True
        except Invalid as error:
            form.show_refusal(error)
    else:
        form.check_the_rest()
    if not card.is_pending:
        raise AlreadyResolved("The question is closed.")
    return False


urlpatterns = [
    path("inbox/", pending, name="inbox"),
    path("inbox/question/", question, name="question"),
    path("inbox/history/", history, name="history"),
    path("inbox/static/<name>", outside_transactions(static_file), name="inbox-static"),
]
