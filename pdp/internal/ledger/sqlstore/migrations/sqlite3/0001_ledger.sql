-- +goose Up
CREATE TABLE head (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    record BLOB NOT NULL,
    -- Payloads of entries before this index may be erased.
    erasable_before INTEGER NOT NULL DEFAULT 0
) STRICT;
INSERT INTO head (id, record) VALUES (1, x'');

CREATE TABLE log (
    idx INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    news INTEGER NOT NULL,
    trace_before INTEGER NOT NULL,
    hashes BLOB NOT NULL,
    payload BLOB
) STRICT;
CREATE INDEX log_news ON log (idx) WHERE news = 1;

-- +goose StatementBegin
CREATE TRIGGER log_refuses_update BEFORE UPDATE ON log
WHEN NEW.payload IS NOT NULL
    OR OLD.idx >= (SELECT erasable_before FROM head)
    OR (NEW.idx, NEW.time, NEW.news, NEW.trace_before, NEW.hashes) <> (OLD.idx, OLD.time, OLD.news, OLD.trace_before, OLD.hashes)
BEGIN
    SELECT RAISE(FAIL, 'the log is append-only');
END;
-- +goose StatementEnd

-- REPLACE would delete an entry without firing the trigger below.
-- +goose StatementBegin
CREATE TRIGGER log_refuses_replace BEFORE INSERT ON log
WHEN NEW.idx <= (SELECT max(idx) FROM log)
BEGIN
    SELECT RAISE(FAIL, 'the log is append-only');
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER log_refuses_delete BEFORE DELETE ON log
BEGIN
    SELECT RAISE(FAIL, 'the log is append-only');
END;
-- +goose StatementEnd

-- Records are messages of assent.ledger.v1. Small ones lie in their key's own B-tree.
-- No constraint may ABORT, or SQLite would copy every page that a statement touches, to be able to undo it.
CREATE TABLE requests (key BLOB NOT NULL ON CONFLICT FAIL PRIMARY KEY ON CONFLICT REPLACE, record BLOB) STRICT, WITHOUT ROWID;
CREATE TABLE reviews (key BLOB NOT NULL ON CONFLICT FAIL PRIMARY KEY ON CONFLICT REPLACE, record BLOB) STRICT;
CREATE TABLE listings (key BLOB NOT NULL ON CONFLICT FAIL PRIMARY KEY ON CONFLICT REPLACE, record BLOB) STRICT, WITHOUT ROWID;
CREATE TABLE permits (key BLOB NOT NULL ON CONFLICT FAIL PRIMARY KEY ON CONFLICT REPLACE, record BLOB) STRICT, WITHOUT ROWID;
CREATE TABLE pointers (key BLOB NOT NULL ON CONFLICT FAIL PRIMARY KEY ON CONFLICT REPLACE, record BLOB) STRICT, WITHOUT ROWID;
CREATE TABLE backlogs (key BLOB NOT NULL ON CONFLICT FAIL PRIMARY KEY ON CONFLICT REPLACE, record BLOB) STRICT, WITHOUT ROWID;
CREATE TABLE budgets (key BLOB NOT NULL ON CONFLICT FAIL PRIMARY KEY ON CONFLICT REPLACE, record BLOB) STRICT, WITHOUT ROWID;
CREATE TABLE charges (key BLOB NOT NULL ON CONFLICT FAIL PRIMARY KEY ON CONFLICT REPLACE, record BLOB) STRICT, WITHOUT ROWID;
CREATE TABLE policies (key BLOB NOT NULL ON CONFLICT FAIL PRIMARY KEY ON CONFLICT REPLACE, record BLOB) STRICT;
CREATE TABLE activations (key BLOB NOT NULL ON CONFLICT FAIL PRIMARY KEY ON CONFLICT REPLACE, record BLOB) STRICT, WITHOUT ROWID;
CREATE TABLE notes (key BLOB NOT NULL ON CONFLICT FAIL PRIMARY KEY ON CONFLICT REPLACE, record BLOB) STRICT, WITHOUT ROWID;
CREATE TABLE activity (key BLOB NOT NULL ON CONFLICT FAIL PRIMARY KEY ON CONFLICT REPLACE, record BLOB) STRICT, WITHOUT ROWID;
CREATE TABLE journal (key BLOB NOT NULL ON CONFLICT FAIL PRIMARY KEY ON CONFLICT REPLACE, record BLOB) STRICT, WITHOUT ROWID;
