from dataclasses import dataclass

from rest_framework import serializers

from vendostore.contract.threads import MessageRef, StoredMessage
from vendostore.core.rest.envelopes import Envelope, PageQuery, id_field, optional, revision_field


class ThreadFields(Envelope):
    title = optional(serializers.CharField, allow_blank=True)
    metadata = optional(serializers.DictField)
    ttl_seconds = optional(serializers.FloatField, help_text="Counted from the last write. Null means never.")


class NewThread(ThreadFields):
    id = optional(id_field, help_text="Global, so mint it, or leave it out.")


class ThreadChange(ThreadFields):
    state = optional(serializers.JSONField)
    expected_revision = optional(revision_field)


class WindowQuery(PageQuery):
    last = serializers.IntegerField(required=False, min_value=0)
    after_seq = serializers.IntegerField(required=False, min_value=-1)
    before_seq = serializers.IntegerField(required=False, min_value=0)
    whole_turns = serializers.BooleanField(required=False)


class Appended(Envelope):
    messages = serializers.ListField(child=serializers.DictField())
    title = optional(serializers.CharField, allow_blank=True)
    expected_tail = optional(serializers.IntegerField, min_value=-1)


class Turn(Appended):
    prune = serializers.BooleanField(required=False)


class PlacedMessage(Envelope):
    message = serializers.DictField()
    seq = serializers.IntegerField(min_value=0)
    expected_revision = optional(revision_field)


class Compaction(Envelope):
    replacing = serializers.ListField(
        child=serializers.DictField(),
        min_length=1,
        help_text="The first messages, each with its id and revision, and optionally its seq.",
    )
    messages = serializers.ListField(child=serializers.DictField())


class Fork(Envelope):
    through_seq = optional(serializers.IntegerField, min_value=-1)
    new_id = optional(id_field)


@dataclass(frozen=True)
class Written:
    items: list[MessageRef]


@dataclass(frozen=True)
class Popped:
    item: StoredMessage | None
