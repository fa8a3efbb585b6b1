import re

from standardwebhooks import Webhook

from elicitation.models import Delivery, Notifier
from tests.admin.pages import read, url_of
from tests.support.endpoint import Endpoint
from tests.support.waiting import wait_until


def test_an_operator_adds_a_notifier_sees_its_deliveries_and_removes_it(
    server, staff, viewer, local, subject
):
    operator, add = staff("add_notifier", "delete_notifier"), url_of(Notifier, "add")
    with Endpoint(lambda post: 503) as endpoint:
        form = {"name": subject, "url": f"{endpoint.url}/private-token", "subject": subject}
        assert viewer.post(add, form).status_code == 403
        assert "with a host" in operator.post(add, {**form, "url": "http://"}).text
        secret = re.search(r"whsec_[^<]+", operator.post(add, form).text)[0]
        local.elicitation.set_pending("s", "Go on?", id="the-question")
        wait_until(Delivery.objects.filter(subject=subject).exclude(last_error="").exists)
        notifier = Notifier.objects.get(name=subject)
        page = read(viewer, url_of(notifier))
        operator.post(url_of(notifier, "action", "delete"))

    assert Webhook(secret).verify(endpoint.posts[0].body, endpoint.posts[0].headers)
    assert all(shown in page for shown in ("question.asked", "the-question", "retrying", "It answered 503."))
    assert "private-token" not in page and secret not in page
    assert not Notifier.objects.filter(name=subject) and not Delivery.objects.filter(subject=subject)
