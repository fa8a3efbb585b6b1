-- The key of the corpus of the subject's live session, or of its toolset, or NULL.
-- Reads start here, so this is where ownership and expiry are judged.
-- Lock: none. Indexes: vendostore_sessions_id or vendostore_toolsets_name, then the corpus's unique one.
CREATE FUNCTION vendostore_find_corpus(_shard bigint, _subject text, _kind text, _name text)
RETURNS bigint LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    IF _kind = 'toolset' THEN
        RETURN (
            SELECT (SELECT c.id FROM vendostore_corpora c WHERE c.shard = _shard AND c.toolset_id = t.id)
            FROM vendostore_toolsets t WHERE t.shard = _shard AND t.subject = _subject AND t.name = _name
        );
    END IF;
    RETURN (
        SELECT (SELECT c.id FROM vendostore_corpora c WHERE c.shard = _shard AND c.session_id = s.id)
        FROM vendostore_sessions s
        WHERE s.shard = _shard AND s.subject = _subject AND s.public_id = _name
            AND (s.expires_at IS NULL OR s.expires_at > clock_timestamp())
    );
END
$$
