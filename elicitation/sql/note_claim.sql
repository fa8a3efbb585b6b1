-- Remembers beside a call's used id that it was claimed, so that importing an older copy cannot run it again.
-- Lock: the used id, after the question's row. Index: the primary key.
CREATE FUNCTION vendostore_note_claim(_shard bigint, _key uuid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE vendostore_used_question_ids SET claimed = true WHERE shard = _shard AND key = _key AND NOT claimed;
END
$$
