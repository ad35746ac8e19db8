-- +goose Up
CREATE TABLE head (
    id integer PRIMARY KEY CHECK (id = 1),
    record bytea NOT NULL,
    -- Payloads of entries before this index may be erased.
    erasable_before bigint NOT NULL DEFAULT 0
);
INSERT INTO head (id, record) VALUES (1, '');

CREATE TABLE log (
    idx bigint PRIMARY KEY,
    time bigint NOT NULL,
    news bigint NOT NULL,
    trace_before bigint NOT NULL,
    hashes bytea NOT NULL,
    payload bytea
);
CREATE INDEX log_news ON log (idx) WHERE news = 1;

-- +goose StatementBegin
CREATE FUNCTION log_refuses_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'UPDATE' AND NEW.payload IS NULL
        AND OLD.idx < (SELECT erasable_before FROM head WHERE id = 1)
        AND (NEW.idx, NEW.time, NEW.news, NEW.trace_before, NEW.hashes) = (OLD.idx, OLD.time, OLD.news, OLD.trace_before, OLD.hashes)
    THEN
        RETURN NEW;
    END IF;
    RAISE EXCEPTION 'the log is append-only';
END
$$;
-- +goose StatementEnd
CREATE TRIGGER log_refuses_change BEFORE UPDATE OR DELETE ON log FOR EACH ROW EXECUTE FUNCTION log_refuses_change();
CREATE TRIGGER log_refuses_truncate BEFORE TRUNCATE ON log EXECUTE FUNCTION log_refuses_change();

-- Records are messages of assent.ledger.v1.
CREATE TABLE requests (key bytea PRIMARY KEY, record bytea NOT NULL);
CREATE TABLE reviews (key bytea PRIMARY KEY, record bytea NOT NULL);
CREATE TABLE listings (key bytea PRIMARY KEY, record bytea NOT NULL);
CREATE TABLE permits (key bytea PRIMARY KEY, record bytea NOT NULL);
CREATE TABLE pointers (key bytea PRIMARY KEY, record bytea NOT NULL);
CREATE TABLE backlogs (key bytea PRIMARY KEY, record bytea NOT NULL);
CREATE TABLE budgets (key bytea PRIMARY KEY, record bytea NOT NULL);
CREATE TABLE charges (key bytea PRIMARY KEY, record bytea NOT NULL);
CREATE TABLE policies (key bytea PRIMARY KEY, record bytea NOT NULL);
CREATE TABLE activations (key bytea PRIMARY KEY, record bytea NOT NULL);
CREATE TABLE notes (key bytea PRIMARY KEY, record bytea NOT NULL);
CREATE TABLE activity (key bytea PRIMARY KEY, record bytea NOT NULL);
