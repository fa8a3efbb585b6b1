"""The size limits. A deployment changes them in its settings."""

from dataclasses import dataclass

from vendostore.contract.errors import LimitExceeded

KIB = 1024
MIB = 1024 * KIB
DAY = 24 * 60 * 60


@dataclass(frozen=True, kw_only=True, slots=True)
class Limits:
    """Each is the `VENDOSTORE` setting of the same name in capitals."""

    max_body_bytes: int = 32 * MIB
    max_body_values: int = 3_000_000
    max_payload_bytes: int = 16 * MIB
    max_batch_items: int = 5_000
    max_embed_bytes: int = 2 * MIB
    max_metadata_bytes: int = 64 * KIB
    max_question_bytes: int = 64 * KIB
    max_schema_bytes: int = 64 * KIB
    max_answer_bytes: int = 64 * KIB
    max_json_depth: int = 100
    max_page_items: int = 1_000
    max_page_bytes: int = 32 * MIB
    max_vector_width: int = 4_096
    max_question_seconds: int = 30 * DAY
    max_token_seconds: int = DAY
    max_wait_seconds: int = 60
    max_subscriptions: int = 1_000
    max_append_bytes: int = 4 * MIB
    max_stream_bytes: int = 1024 * MIB
    max_stream_producers: int = 10_000

    def enforce(self, limit: str, amount: float, field: str, advice: str = "") -> None:
        """Refuse `amount` if it is past the named limit."""
        maximum = getattr(self, limit)
        if amount > maximum:
            message = f"{field} is past the limit {limit.upper()} of {maximum:,}. {advice}"
            raise LimitExceeded(message.rstrip(), field=field, limit=limit, maximum=maximum)
