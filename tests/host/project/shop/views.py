from django.core.exceptions import BadRequest
from django.db import transaction
from django.http import JsonResponse

import vendostore
from shop.models import Order


def place_order(user, item, thread_id):
    store = vendostore.open(subject=f"user:{user.pk}")
    with transaction.atomic():
        Order.objects.create(item=item)
        store.threads.append(thread_id, [{"role": "assistant", "content": f"Ordered {item}."}])
        store.knowledge.put(thread_id, "The customer placed an order.", {"kind": "order"})
        store.elicitation.set_pending(thread_id, f"Ship {item} today?")


@transaction.non_atomic_requests
def order(request):
    try:
        place_order(request.user, request.POST["item"], request.POST["thread"])
    except vendostore.errors.VendostoreError as error:
        raise BadRequest from error
    return JsonResponse({})


@transaction.non_atomic_requests
@transaction.non_atomic_requests(using="agents")
async def approval(request, item):
    user = await request.auser()
    store = vendostore.open(subject=f"user:{user.pk}")
    answer = await store.elicitation.aask("orders", f"Refund {item}?")
    return JsonResponse({"status": answer.status})
