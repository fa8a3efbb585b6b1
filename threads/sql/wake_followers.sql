-- Has Python nudge the thread's followers after the commit.
CREATE FUNCTION vendostore_wake_followers(_shard bigint, _thread_id text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE INFO USING ERRCODE = 'VS001',
        MESSAGE = json_build_object('type', 'thread.changed', 'shard', _shard, 'thread_id', _thread_id)::text;
END
$$
