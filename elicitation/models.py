from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce

from vendostore.core.db.columns import Clock, Rows, Sharded, name_field, parent_field, unique_in_shard
from vendostore.core.db.revisions import Revised
from vendostore.core.models import Session

CLOSING_TIME = Coalesce("resolved_at", "expires_at")
# Whose inbox a question is in.
ADDRESSEE = Coalesce("approver", "subject")


class Question(Revised):
    """A question or a parked call. The binary columns are encrypted."""

    key = models.UUIDField(help_text="A digest of the subject and the id.")
    subject = name_field()
    public_id = name_field()
    session = parent_field(Session, related_name="+")
    session_name = name_field()
    is_call = models.BooleanField("parked call")
    exclusive = models.BooleanField(help_text="Whether it takes its session's one slot.")
    approver = name_field(null=True)
    thread_name = name_field(null=True)
    # When its thread was last known to end. It may have lived on.
    thread_expires_at = models.DateTimeField(null=True)
    # The message, context, mode, schemas, URL and tool name: all that never changes.
    prompt = models.BinaryField()
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    # When time alone may next change the row: at its expiry, at its thread's end or at its lease's.
    due_at = models.DateTimeField(null=True)

    status = models.CharField(max_length=8, db_default="pending")
    answer = models.BinaryField(null=True)
    reason = models.BinaryField(null=True)
    edited_input = models.BinaryField(null=True)
    answer_wiped = models.BooleanField(db_default=False)
    resolved_at = models.DateTimeField(null=True)
    answered_by = models.TextField(null=True)
    person = name_field(null=True)

    # NULL once the call is deleted.
    tool_input = models.BinaryField(null=True)
    # Empty until claimed; then a `RunStatus`, which never goes back. 0.1.0 wrote "finished" for any outcome.
    run_state = models.CharField(max_length=11, db_default="")
    lease = models.CharField(max_length=32, null=True)
    outcome = models.BinaryField(null=True)

    objects = Rows["Question"].as_manager()

    class Meta:
        db_table = "vendostore_questions"
        default_permissions = ["view"]
        permissions = [
            ("decrypt_question", "Can read the content of questions"),
            ("cancel_question", "Can cancel questions"),
        ]
        constraints = [
            unique_in_shard("vendostore_questions_key", "key"),
            models.UniqueConstraint(
                fields=["session", "shard"],
                condition=Q(status="pending", exclusive=True),
                name="vendostore_questions_slot",
            ),
            models.CheckConstraint(
                condition=Q(run_state="") | Q(status="accept", is_call=True),
                name="vendostore_questions_approved",
            ),
        ]
        indexes = [
            models.Index(fields=["subject", "created_at", "id"], name="vendostore_questions_subject"),
            models.Index(fields=["session", "created_at", "id"], name="vendostore_questions_session"),
            # Serves lists across subjects.
            models.Index(fields=["created_at", "id"], name="vendostore_questions_age"),
            # Serves the inbox's history, and `list(assigned=True)`.
            models.Index(ADDRESSEE, "created_at", "id", name="vendostore_questions_addressee"),
            models.Index(
                ADDRESSEE, "due_at", condition=Q(due_at__isnull=False), name="vendostore_questions_inbox"
            ),
            models.Index(
                fields=["thread_name", "shard"],
                condition=Q(thread_name__isnull=False),
                name="vendostore_questions_thread",
            ),
            # Serves pending lists, and settling.
            models.Index(
                fields=["subject", "due_at"],
                condition=Q(due_at__isnull=False),
                name="vendostore_questions_due",
            ),
            # Serves `list(resumable=True)`.
            models.Index(
                fields=["subject", "created_at", "id"],
                condition=Q(status="accept", run_state="", tool_input__isnull=False),
                name="vendostore_questions_resumable",
            ),
            # Serves the purge.
            models.Index(CLOSING_TIME, name="vendostore_questions_closing"),
        ]

    def __str__(self) -> str:
        return self.public_id


class _UsedId(models.Model):
    key = models.UUIDField(primary_key=True)
    expires_at = models.DateTimeField(db_index=True, help_text="The question's own expiry.")
    claimed = models.BooleanField(db_default=False, help_text="Whether its call has run, or begun to.")

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.key.hex


class UsedQuestionId(_UsedId, Sharded):
    """Outlives its question, so that an approval meant for one can never land on another with the same id."""

    objects = Rows["UsedQuestionId"].as_manager()

    class Meta:
        db_table = "vendostore_used_question_ids"
        default_permissions = ["view"]


class UnownedQuestionId(_UsedId):
    """A used id whose question was gone before ids had a shard. A digest does not tell whose it was."""

    objects = Rows["UnownedQuestionId"].as_manager()

    class Meta:
        db_table = "vendostore_unowned_question_ids"
        default_permissions = ["view"]


class Notifier(models.Model):
    """Where events go. Only operators make these."""

    name = name_field()
    for_subject = name_field(null=True, help_text="The approver, or the owner where there is none.")
    # The URL's scheme and, for a webhook, its host. The rest may hold a password.
    destination = models.TextField()
    # The URL and a webhook's secret, encrypted.
    address = models.BinaryField()
    created_at = models.DateTimeField(db_default=Clock())

    objects = Rows["Notifier"].as_manager()

    class Meta:
        db_table = "vendostore_notifiers"
        default_permissions = ["view", "add", "delete"]
        constraints = [models.UniqueConstraint(fields=["name"], name="vendostore_notifiers_name")]

    def __str__(self) -> str:
        return self.name


class Delivery(Sharded):
    """The outbox: one event for one notifier. It holds none of the question's content."""

    subject = name_field()
    # No constraint, since it would make every question lock the notifier's row.
    notifier = models.ForeignKey(
        Notifier, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    event_id = models.UUIDField()
    question_key = models.UUIDField()
    type = models.CharField(max_length=32)
    data = models.TextField()
    created_at = models.DateTimeField()
    # The next attempt or, during one, when another worker may take over. NULL once delivered or given up.
    due_at = models.DateTimeField(null=True)
    attempts = models.IntegerField(db_default=0)
    delivered_at = models.DateTimeField(null=True)
    last_error = models.TextField(db_default="")

    objects = Rows["Delivery"].as_manager()

    class Meta:
        db_table = "vendostore_deliveries"
        default_permissions = ["view"]
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(
                fields=["notifier", "due_at"],
                condition=Q(due_at__isnull=False),
                name="vendostore_deliveries_due",
            ),
            # Serves erasing, and keeping a question's events in order.
            models.Index(fields=["shard", "question_key"], name="vendostore_deliveries_question"),
            # Serves the admin and the purge.
            models.Index(fields=["notifier", "id"], name="vendostore_deliveries_recent"),
        ]

    def __str__(self) -> str:
        return f"{self.type} {self.event_id}"
