-- Removes one of the subject's toolsets or, with no _name, all of them, and leaves a tombstone for each.
-- Lock: the toolsets' rows. Index: vendostore_toolsets_name.
CREATE FUNCTION vendostore_remove_toolsets(_shard bigint, _subject text, _name text)
RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    _gone record;
BEGIN
    FOR _gone IN
        DELETE FROM vendostore_toolsets WHERE shard = _shard AND subject = _subject AND (_name IS NULL OR name = _name)
        RETURNING name, revision
    LOOP
        PERFORM vendostore_leave_tombstone(_shard, _subject, 'toolset', _gone.name, _gone.revision, 0, 0, NULL);
    END LOOP;
END
$$
