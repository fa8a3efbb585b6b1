-- Makes every update of a thread count as activity, and records where the thread stood in the listing before.
-- Lock: the one that the update holds.
CREATE FUNCTION vendostore_note_activity() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.updated_at := greatest(clock_timestamp(), OLD.updated_at);
    NEW.expires_at := NEW.updated_at + make_interval(secs => NEW.ttl_seconds);
    INSERT INTO vendostore_thread_activity (subject, thread_key, previous_at, happened_at, transaction_id)
    VALUES (OLD.subject, OLD.id, OLD.updated_at, NEW.updated_at, pg_current_xact_id()::text::bigint);
    RETURN NEW;
END
$$;

CREATE TRIGGER vendostore_note_activity BEFORE UPDATE ON vendostore_thread
FOR EACH ROW EXECUTE FUNCTION vendostore_note_activity()
