package sqlstore

import (
	"context"
	_ "embed"
	"errors"

	"google.golang.org/protobuf/proto"

	ledgerv1 "github.com/assent-pdp/assent/gen/assent/ledger/v1"
	"github.com/assent-pdp/assent/pdp/internal/ledger/format1"
)

//go:embed schema/format1_sqlite.sql
var format1Schema string

// Format1File is a SQLite ledger of format 1 that is being written.
type Format1File struct{ writer *writer }

// WriteFormat1 makes an empty file a ledger of format 1, with what fill adds and an empty journal. The file is not
// synced, and after an error it is of no use.
func WriteFormat1(ctx context.Context, file string, encodedHead []byte, fill func(Format1File) error) (err error) {
	record, err := proto.Marshal(&ledgerv1.Journal{Head: encodedHead})
	if err != nil {
		return err
	}
	db, err := openFile(file, "journal_mode(OFF)", "synchronous(OFF)")
	if err != nil {
		return err
	}
	w := &writer{pool: db}
	w.queries = queries{dialect: sqliteDialect(""), prepare: w.prepareOnOwnConn, beforeRead: w.send, failed: w.hangUp}
	defer func() {
		w.hangUp()
		err = errors.Join(err, db.Close())
	}()
	err = w.script(ctx, "BEGIN;"+format1Schema+w.versions+
		";INSERT INTO migrations (version_id, is_applied) VALUES (0, true), (1, true)")
	if err != nil {
		return err
	}
	w.open = true
	if err := fill(Format1File{w}); err != nil {
		return err
	}
	return w.write(ctx, newStatement("UPDATE head SET record = $1", record), newStatement("COMMIT"))
}

// Append adds an entry to the log.
func (f Format1File) Append(ctx context.Context, e format1.Entry) error {
	var payload any // NULL once erased
	if e.Payload != nil {
		payload = e.Payload
	}
	return f.writer.exec(ctx, "INSERT INTO log (idx, time, news, trace_before, hashes, payload) "+
		"VALUES ($1, $2, $3, $4, $5, $6)", e.Index, e.Time, e.Notable, e.TraceBefore, e.Hashes, payload)
}

// Put adds a row to a table.
func (f Format1File) Put(ctx context.Context, table format1.Table, row format1.Row) error {
	return f.writer.exec(ctx, "INSERT INTO "+string(table)+" (key, record) VALUES ($1, $2)", []byte(row.Key),
		row.Record)
}
