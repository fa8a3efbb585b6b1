from django.db import models

from vendostore.core.db.columns import Clock, Rows, Sharded, name_field, parent_field, unique_in_shard


class Stream(Sharded):
    """A stream's settings and its end, and the lock that its writers take."""

    subject = name_field()
    name = name_field()
    content_type = name_field()
    # Tells it from an earlier stream of the same name.
    generation = models.BigIntegerField()
    size = models.BigIntegerField(db_default=0)
    closed = models.BooleanField(db_default=False)
    # The producer whose append closed it.
    closed_by = name_field(null=True)
    last_seq = name_field(null=True)
    producer_count = models.BigIntegerField(db_default=0)
    # The process whose readers wait for it, or 0 for several.
    followed_by = models.BigIntegerField(null=True)
    followed_until = models.DateTimeField(null=True)
    ttl_seconds = models.BigIntegerField(null=True)
    created_at = models.DateTimeField(db_default=Clock())
    expires_at = models.DateTimeField(null=True)

    objects = Rows["Stream"].as_manager()

    class Meta:
        db_table = "vendostore_streams"
        default_permissions = ["view", "delete"]
        constraints = [unique_in_shard("vendostore_streams_name", "subject", "name")]
        indexes = [
            # Serves the purge.
            models.Index(
                fields=["expires_at"],
                condition=models.Q(expires_at__isnull=False),
                name="vendostore_streams_expiry",
            )
        ]

    def __str__(self) -> str:
        return self.name


class StreamChunk(Sharded):
    """One append. In the database its primary key is the stream, `reaches` and the shard."""

    stream = parent_field(Stream)
    # The stream's size with this chunk.
    reaches = models.BigIntegerField()
    # Of a JSON stream, the items with a comma after each, so that chunks join as any bytes do.
    data = models.BinaryField()

    objects = Rows["StreamChunk"].as_manager()

    class Meta:
        db_table = "vendostore_stream_chunks"
        default_permissions = ["view"]
        # Serves the admin.
        indexes = [models.Index(fields=["id"], name="vendostore_stream_chunks_row")]

    def __str__(self) -> str:
        return f"up to byte {self.reaches}"


class StreamProducer(Sharded):
    """The last append that a stream took from one producer."""

    stream = parent_field(Stream)
    name = name_field()
    epoch = models.BigIntegerField()
    seq = models.BigIntegerField()

    objects = Rows["StreamProducer"].as_manager()

    class Meta:
        db_table = "vendostore_stream_producers"
        default_permissions = ["view"]
        constraints = [unique_in_shard("vendostore_stream_producers_name", "stream", "name")]

    def __str__(self) -> str:
        return self.name
