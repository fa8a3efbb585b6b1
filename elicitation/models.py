from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce

from vendostore.core.db.columns import Rows, Sharded, name_field, parent_field, unique_in_shard
from vendostore.core.db.revisions import Revised
from vendostore.core.models import Session

CLOSING_TIME = Coalesce("resolved_at", "expires_at")


class Question(Revised):
    """A question or a parked call. The binary columns are encrypted."""

    key = models.UUIDField(help_text="A digest of the subject and the id.")
    subject = name_field()
    public_id = name_field()
    session = parent_field(Session, related_name="+")
    session_name = name_field()
    is_call = models.BooleanField("parked call")
    # The message, mode, schema, URL and tool name: all that never changes.
    prompt = models.BinaryField()
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    # When time alone will next change the row: its expiry while pending, its lease's end while running.
    due_at = models.DateTimeField(null=True)

    status = models.CharField(max_length=8, db_default="pending")
    answer = models.BinaryField(null=True)
    answer_wiped = models.BooleanField(db_default=False)
    resolved_at = models.DateTimeField(null=True)
    answered_by = models.TextField(null=True)

    # NULL once the call is deleted.
    tool_input = models.BinaryField(null=True)
    # Empty until claimed; then "running", and "finished" or "interrupted". It never goes back.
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
                condition=Q(status="pending", is_call=False),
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
            # Serves the inbox, and settling before a list.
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
