from django.contrib import admin

from threads.admin.checkpoints import BlobAdmin, CheckpointAdmin, TaskWriteAdmin
from threads.admin.messages import MessageAdmin
from threads.admin.streams import StreamAdmin, StreamChunkAdmin, StreamProducerAdmin
from threads.admin.threads import (
    ActivityAdmin,
    ChangeAdmin,
    ReceiptAdmin,
    RunAdmin,
    ThreadAdmin,
    ThreadOwnerAdmin,
)
from threads.checkpoints.models import Blob, Checkpoint, TaskWrite
from threads.models import Activity, Change, Message, Receipt, Run, Thread, ThreadOwner
from threads.streams.models import Stream, StreamChunk, StreamProducer

admin.site.register(Thread, ThreadAdmin)
admin.site.register(Message, MessageAdmin)
admin.site.register(Receipt, ReceiptAdmin)
admin.site.register(Run, RunAdmin)
admin.site.register(Change, ChangeAdmin)
admin.site.register(Activity, ActivityAdmin)
admin.site.register(ThreadOwner, ThreadOwnerAdmin)
admin.site.register(Stream, StreamAdmin)
admin.site.register(StreamChunk, StreamChunkAdmin)
admin.site.register(StreamProducer, StreamProducerAdmin)
admin.site.register(Checkpoint, CheckpointAdmin)
admin.site.register(TaskWrite, TaskWriteAdmin)
admin.site.register(Blob, BlobAdmin)
