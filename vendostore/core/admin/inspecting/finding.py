"""The search form above a list. It matches exactly, which is what an index can serve."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from vendostore.contract.fields import MAX_ID_LENGTH


def exact_field(label: str) -> forms.CharField:
    return forms.CharField(label=label, required=False, strip=False, max_length=MAX_ID_LENGTH)


class Finder(forms.Form):
    """Each field is named after the column that it matches. No other look-up reaches the database."""

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value}

    def narrow(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        """The matching rows. An override may put them in the order of the index that finds them."""
        return rows.filter(**self.given())
