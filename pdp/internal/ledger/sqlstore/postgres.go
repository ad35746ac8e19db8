package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

const postgresNow = "(extract(epoch FROM clock_timestamp()) * 1e6)::bigint"

// postgresSettings hold on every connection, whatever the database's own are.
const postgresSettings = `
-- An acknowledged commit must be on disk. A stronger setting is left alone.
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
-- A server that vanishes while it holds the head must not stop the others for long.
SET idle_in_transaction_session_timeout = '4s';
-- Every read is by key, but a plan made while a table was small would scan it for ever.
SET enable_seqscan = off;
SET jit = off;
SET plan_cache_mode = force_generic_plan`

// OpenPostgres opens the ledger in the database at a URL, which any number of servers may share.
func OpenPostgres(ctx context.Context, url string) (ledger.Store, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// pgx would quote the URL, and cannot always find the password in a broken one.
		return nil, errors.New(
			"the database URL is not valid: write it like postgres://user:password@host:5432/name, with any %, " +
				"@ or / in the password escaped",
		)
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	pool := func(conns int) *sql.DB {
		db := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
			return conn.PgConn().Exec(ctx, postgresSettings).Close()
		}))
		db.SetMaxOpenConns(conns)
		db.SetMaxIdleConns(conns)
		return db
	}
	store, err := open(ctx, &dialect{
		name: goose.DialectPostgres,
		// The head's lock orders the writers, and each statement after it sees all that came before.
		begin:    "BEGIN ISOLATION LEVEL READ COMMITTED",
		readHead: "SELECT record, " + postgresNow + " FROM head WHERE id = 1",
		lockHead: "SELECT record, " + postgresNow + " FROM (SELECT record FROM head WHERE id = 1 FOR UPDATE) AS locked",
		announce: "NOTIFY assent_news",
		bulk:     postgresBulk,
		pipeline: pipeline,
		listen:   func(ctx context.Context, hint func()) { listen(ctx, config, hint) },
	}, pool(8), pool(1))
	if errors.As(err, new(*pgconn.ConnectError)) {
		err = fmt.Errorf("%w\ncheck that PostgreSQL is running, that the database exists, and the user and password",
			err)
	}
	if err != nil {
		return nil, fmt.Errorf("the ledger in database %s at %s:%d: %w", config.Database, config.Host, config.Port, err)
	}
	return store, nil
}

// postgresBulk sends each column as one array.
func postgresBulk(kind bulkKind, table ledger.Table, args []any) []statement {
	blobs := func(i int) any { return column[[]byte](args, i, kind.width()) }
	numbers := func(i int) any { return column[int64](args, i, kind.width()) }
	switch kind {
	case selectRows:
		return []statement{
			{"SELECT key, record FROM " + string(table) + " WHERE key = ANY($1::bytea[])", []any{blobs(0)}},
		}
	case deleteRows:
		return []statement{{"DELETE FROM " + string(table) + " WHERE key = ANY($1::bytea[])", []any{blobs(0)}}}
	case upsertRows:
		return []statement{
			{
				"INSERT INTO " + string(table) + " (key, record) SELECT * FROM unnest($1::bytea[], " +
					"$2::bytea[]) ON CONFLICT (key) DO UPDATE SET record = excluded.record",
				[]any{blobs(0), blobs(1)},
			},
		}
	default:
		return []statement{
			{
				"INSERT INTO log (" + logColumns + ") SELECT * FROM unnest($1::bigint[], $2::bigint[], " +
					"$3::bigint[], $4::bigint[], $5::bytea[], $6::bytea[])",
				[]any{numbers(0), numbers(1), numbers(2), numbers(3), blobs(4), blobs(5)},
			},
		}
	}
}

func column[T any](args []any, first, width int) []T {
	values := make([]T, 0, len(args)/width)
	for i := first; i < len(args); i += width {
		values = append(values, args[i].(T))
	}
	return values
}

func pipeline(ctx context.Context, conn *sql.Conn, statements []statement) error {
	var batch pgx.Batch
	for _, s := range statements {
		batch.Queue(s.sql, s.args...)
	}
	return conn.Raw(func(raw any) error { return raw.(*stdlib.Conn).Conn().SendBatch(ctx, &batch).Close() })
}

func listen(ctx context.Context, config *pgx.ConnConfig, hint func()) {
	for {
		if conn, err := pgx.ConnectConfig(ctx, config); err == nil {
			for _, err = conn.Exec(ctx, "LISTEN assent_news"); err == nil; _, err = conn.WaitForNotification(ctx) {
				hint()
			}
			_ = conn.Close(ctx)
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return
		}
	}
}
