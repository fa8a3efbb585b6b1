-- Remembers beside a call's used id that it was claimed, so that importing an older copy cannot run it again.
-- Lock: the used id, after the question's row. Index: the used id's key.
CREATE FUNCTION vendostore_note_claim() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE vendostore_used_question_id SET claimed = true WHERE key = NEW.key;
    RETURN NULL;
END
$$;

CREATE TRIGGER vendostore_note_claim AFTER UPDATE OF run_state ON vendostore_question
FOR EACH ROW WHEN (OLD.run_state = '' AND NEW.run_state <> '') EXECUTE FUNCTION vendostore_note_claim()
