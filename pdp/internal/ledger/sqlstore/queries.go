package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// queries is a ledger.Reader on a pool or on one connection. It prepares each statement once.
type queries struct {
	*dialect
	prepare    func(context.Context, string) (*sql.Stmt, error)
	beforeRead func(context.Context) error // if set
	failed     func()                      // if set, is told of every error
	statements sync.Map                    // of *sql.Stmt, by text
}

func (q *queries) statement(ctx context.Context, text string) (*sql.Stmt, error) {
	if stmt, ok := q.statements.Load(text); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := q.prepare(ctx, text)
	if err != nil {
		return nil, err
	}
	first, raced := q.statements.LoadOrStore(text, stmt)
	if raced {
		_ = stmt.Close()
	}
	return first.(*sql.Stmt), nil
}

func (q *queries) forgetStatements() {
	for _, stmt := range q.statements.Range {
		_ = stmt.(*sql.Stmt).Close()
	}
	q.statements.Clear()
}

func (q *queries) checked(err error) error {
	if err != nil && q.failed != nil {
		q.failed()
	}
	return err
}

func (q *queries) exec(ctx context.Context, text string, args ...any) error {
	stmt, err := q.statement(ctx, text)
	if err == nil {
		_, err = stmt.ExecContext(ctx, args...)
	}
	return q.checked(err)
}

// query scans each row into fields and calls next, until that returns false.
func (q *queries) query(ctx context.Context, s statement, fields []any, next func() bool) error {
	if q.beforeRead != nil {
		if err := q.beforeRead(ctx); err != nil {
			return err
		}
	}
	stmt, err := q.statement(ctx, s.sql)
	if err != nil {
		return q.checked(err)
	}
	rows, err := stmt.QueryContext(ctx, s.args...)
	if err != nil {
		return q.checked(err)
	}
	for rows.Next() {
		if err = rows.Scan(fields...); err != nil || !next() {
			break
		}
	}
	return q.checked(errors.Join(err, rows.Err(), rows.Close()))
}

// Head implements ledger.Reader.
func (q *queries) Head(ctx context.Context) ([]byte, time.Time, error) {
	return q.head(ctx, q.readHead)
}

func (q *queries) head(ctx context.Context, text string) (head []byte, now time.Time, err error) {
	var micros int64
	found := false
	err = q.query(ctx, statement{sql: text}, []any{&head, &micros}, func() bool { found = true; return true })
	if err == nil && !found {
		err = errors.New("the ledger's head is missing")
	}
	if micros != 0 {
		now = time.UnixMicro(micros)
	}
	return head, now, err
}

// Get implements ledger.Reader.
func (q *queries) Get(ctx context.Context, table ledger.Table, keys []string) ([]ledger.Row, error) {
	args := make([]any, len(keys))
	for i, key := range keys {
		args[i] = []byte(key)
	}
	return q.rows(ctx, q.bulk(selectRows, table, args)...)
}

// Scan implements ledger.Reader.
func (q *queries) Scan(ctx context.Context, table ledger.Table, from, to string, limit int) ([]ledger.Row, error) {
	return q.rows(ctx, statement{
		sql:  "SELECT key, record FROM " + string(table) + " WHERE key >= $1 AND key < $2 ORDER BY key LIMIT $3",
		args: []any{[]byte(from), []byte(to), int64(limit)},
	})
}

func (q *queries) rows(ctx context.Context, statements ...statement) (rows []ledger.Row, _ error) {
	var row ledger.Row
	keep := func() bool { rows = append(rows, row); return true }
	for _, s := range statements {
		if err := q.query(ctx, s, []any{&row.Key, &row.Record}, keep); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// Entries implements ledger.Reader.
func (q *queries) Entries(ctx context.Context, span ledger.Span, yield func(ledger.Entry) bool) error {
	text := "SELECT " + logColumns + " FROM log WHERE idx >= $1 AND idx < $2"
	if span.NotableOnly {
		text += " AND news = 1"
	}
	var e ledger.Entry
	return q.query(
		ctx,
		statement{sql: text + " ORDER BY idx LIMIT $3", args: []any{span.From, span.To, int64(span.Limit)}},
		[]any{&e.Index, &e.Time, &e.Notable, &e.TraceBefore, &e.Hashes, &e.Payload},
		func() bool { return yield(e) },
	)
}
