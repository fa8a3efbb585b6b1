from django.contrib import admin

from threads.models import Activity, Message, Receipt, Thread
from vendostore.core.inspecting import ReadOnlyAdmin


@admin.register(Thread)
class ThreadAdmin(ReadOnlyAdmin):
    list_display = ["public_id", "title", "subject", "updated_at", "expires_at"]


@admin.register(Message)
class MessageAdmin(ReadOnlyAdmin):
    list_display = ["public_id", "thread_id", "seq", "revision", "created_at"]


@admin.register(Receipt)
class ReceiptAdmin(ReadOnlyAdmin):
    list_display = ["key", "thread_id", "first_seq"]


@admin.register(Activity)
class ActivityAdmin(ReadOnlyAdmin):
    list_display = ["thread_key", "subject", "happened_at"]
