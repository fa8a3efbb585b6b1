-- The key of the corpus of the subject's live session, or of its toolset, or NULL.
-- Every read starts here, so this is where ownership and expiry are judged.
-- Lock: none. Indexes: vendostore_session_id or vendostore_toolset_name, then the corpus's unique one.
CREATE FUNCTION vendostore_find_corpus(_subject text, _kind text, _name text)
RETURNS bigint LANGUAGE plpgsql STABLE SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    IF _kind = 'toolset' THEN
        RETURN (
            SELECT (SELECT c.id FROM vendostore_corpus c WHERE c.toolset_id = t.id)
            FROM vendostore_toolset t WHERE t.subject = _subject AND t.name = _name
        );
    END IF;
    RETURN (
        SELECT (SELECT c.id FROM vendostore_corpus c WHERE c.session_id = s.id)
        FROM vendostore_session s
        WHERE s.subject = _subject AND s.public_id = _name
            AND (s.expires_at IS NULL OR s.expires_at > clock_timestamp())
    );
END
$$
