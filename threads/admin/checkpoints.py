"""Checkpoints in the admin. Their data is a serializer's, so only its place is shown."""

from threads.admin.threads import InThreadAdmin


class CheckpointAdmin(InThreadAdmin):
    list_display = ["public_id", "in_thread", "namespace", "created_at"]
    fields = ["in_thread", "namespace", "parent_id", "run_id", "channels", "is_hidden", "created_at"]
    large_columns = ["data"]


class TaskWriteAdmin(InThreadAdmin):
    list_display = ["channel", "in_thread", "checkpoint_id", "task_path"]
    large_columns = ["data"]


class BlobAdmin(InThreadAdmin):
    list_display = ["key", "in_thread"]
    large_columns = ["data"]
