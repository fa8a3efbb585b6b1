-- Keeps a request's result for its retries. With none it wrote nothing, and a retry is judged anew.
-- Lock: held since vendostore_begin_request. Index: the primary key.
CREATE FUNCTION vendostore_end_request(_shard bigint, _key uuid, _result bigint[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _text text := _result;
BEGIN
    IF _result IS NULL THEN
        DELETE FROM vendostore_requests WHERE shard = _shard AND key = _key;
    ELSE
        UPDATE vendostore_requests SET result = _text WHERE shard = _shard AND key = _key;
    END IF;
END
$$
