package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// writer is a ledger.Writer. It keeps one connection and sends BEGIN and COMMIT itself, because a
// sql.Tx costs a goroutine and prepares its statements anew.
type writer struct {
	queries
	pool   *sql.DB
	conn   *sql.Conn
	open   bool // between Begin and its Commit or Rollback
	erased bool // in this transaction

	unsent []statement // writes that wait to share a round trip
}

// errBroken stops the rest of a transaction, which on a new connection would commit piece by piece.
var errBroken = errors.New("the transaction has failed")

func (w *writer) prepareOnOwnConn(ctx context.Context, text string) (_ *sql.Stmt, err error) {
	if w.conn == nil {
		if w.open {
			return nil, errBroken
		}
		if w.conn, err = w.pool.Conn(ctx); err != nil {
			return nil, err
		}
	}
	return w.conn.PrepareContext(ctx, text)
}

// hangUp closes the connection, which is the one sure way to end a transaction in an unknown state.
func (w *writer) hangUp() {
	if w.conn == nil {
		return
	}
	w.forgetStatements()
	_ = w.conn.Raw(func(any) error { return driver.ErrBadConn }) // closes it, where Close would pool it
	w.conn = nil
}

// Begin implements ledger.Writer.
func (w *writer) Begin(ctx context.Context) ([]byte, time.Time, error) {
	if err := w.exec(ctx, w.begin); err != nil {
		return nil, time.Time{}, err
	}
	w.open, w.erased = true, false
	return w.head(ctx, w.lockHead)
}

// Put implements ledger.Writer.
func (w *writer) Put(ctx context.Context, table ledger.Table, rows []ledger.Row) error {
	var deleted []any
	written := make([]any, 0, len(rows)*upsertRows.width())
	for _, row := range rows {
		if row.Record == nil {
			deleted = append(deleted, []byte(row.Key))
		} else {
			written = append(written, []byte(row.Key), row.Record)
		}
	}
	if err := w.writeBulk(ctx, deleteRows, table, deleted); err != nil {
		return err
	}
	return w.writeBulk(ctx, upsertRows, table, written)
}

// Append implements ledger.Writer.
func (w *writer) Append(ctx context.Context, entries []ledger.Entry) error {
	args := make([]any, 0, len(entries)*insertLog.width())
	for _, e := range entries {
		var notable int64
		if e.Notable {
			notable = 1
		}
		args = append(args, e.Index, e.Time, notable, e.TraceBefore, e.Hashes, e.Payload)
	}
	return cmp.Or(w.writeBulk(ctx, insertLog, "", args), w.send(ctx))
}

// Erase implements ledger.Writer.
func (w *writer) Erase(ctx context.Context, from, to int64) error {
	w.erased = true
	return w.write(ctx,
		statement{"UPDATE head SET erasable_before = $1 WHERE id = 1", []any{to}},
		statement{"UPDATE log SET payload = NULL WHERE idx >= $1 AND idx < $2", []any{from, to}})
}

func (w *writer) writeBulk(ctx context.Context, kind bulkKind, table ledger.Table, args []any) error {
	if len(args) == 0 {
		return nil
	}
	return w.write(ctx, w.bulk(kind, table, args)...)
}

// maxUnsent bounds the memory that waiting writes hold.
const maxUnsent = 16

func (w *writer) write(ctx context.Context, statements ...statement) error {
	if w.pipeline == nil {
		for _, s := range statements {
			if err := w.exec(ctx, s.sql, s.args...); err != nil {
				return err
			}
		}
		return nil
	}
	if w.unsent = append(w.unsent, statements...); w.conn != nil && len(w.unsent) < maxUnsent {
		return nil
	}
	return w.send(ctx)
}

func (w *writer) send(ctx context.Context) error {
	statements := w.unsent
	switch w.unsent = nil; {
	case len(statements) == 0:
		return nil
	case w.conn == nil:
		return errBroken
	default:
		return w.checked(w.pipeline(ctx, w.conn, statements))
	}
}

// Commit implements ledger.Writer.
func (w *writer) Commit(ctx context.Context, head []byte, notable bool) error {
	defer func() { w.open = false }()
	statements := []statement{{"UPDATE head SET record = $1 WHERE id = 1", []any{head}}}
	if notable && w.announce != "" {
		statements = append(statements, statement{sql: w.announce})
	}
	err := cmp.Or(w.write(ctx, append(statements, statement{sql: "COMMIT"})...), w.send(ctx))
	if err == nil && w.erased {
		for _, text := range w.scrub {
			_ = w.exec(ctx, text) // the commit stands
		}
	}
	return err
}

// rollbackWithin bounds the wait for a database that has gone away.
const rollbackWithin = 2 * time.Second

// Rollback implements ledger.Writer.
func (w *writer) Rollback() {
	if w.unsent = nil; w.open {
		ctx, cancel := context.WithTimeout(context.Background(), rollbackWithin)
		defer cancel()
		_ = w.exec(ctx, "ROLLBACK") // a failure hangs up, which rolls back too
		w.open = false
	}
}
