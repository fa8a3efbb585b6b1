from rest_framework import serializers

from vendostore.core.principals import SCOPES
from vendostore.core.rest.envelopes import Envelope, optional, revision_field


class NewToken(Envelope):
    scopes = serializers.ListField(child=serializers.ChoiceField(SCOPES), min_length=1)
    ttl_seconds = optional(serializers.FloatField, help_text="900 unless given.")


class SessionChange(Envelope):
    ttl_seconds = optional(serializers.FloatField, help_text="Null removes the expiry.")
    expected_revision = optional(revision_field)
