-- Settles a question unless another transaction holds it, for callers that must never wait. True if it got the row.
-- Lock: the question's row, if it is free. Index: vendostore_questions_key.
CREATE FUNCTION vendostore_settle_if_free(_shard bigint, _key uuid) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM vendostore_questions WHERE shard = _shard AND key = _key FOR NO KEY UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    PERFORM vendostore_settle_question(_shard, _key);
    RETURN true;
END
$$
