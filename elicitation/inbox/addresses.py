from urllib.parse import urlencode

from django.urls import reverse


def question_path(subject: str, id: str) -> str:
    """The page of the question that `subject` owns."""
    return f"{reverse('vendostore:question')}?{urlencode({'subject': subject, 'id': id})}"
