package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/assent-pdp/assent/pdp/pdptest"
)

func postgresScenarios() []scenario {
	return []scenario{
		{name: "postgres/plain", workload: starter, work: plainTransaction, callers: manyCallers},
		{
			name:     "postgres/one",
			server:   assentOnPostgres,
			workload: starter,
			work:     verify(""),
			callers:  manyCallers,
			small:    "postgres/plain",
		},
		{
			name:     "postgres/two",
			server:   assentOnPostgres,
			workload: starter,
			work:     verifyOnTwoReplicas,
			callers:  manyCallers,
			small:    "postgres/one",
		},
	}
}

// newDatabase creates an empty database for the trial. PostgreSQL has its defaults, and shares the load's cores.
func (t *trial) newDatabase(ctx context.Context) (err error) {
	if t.lab.postgres == nil {
		if t.lab.postgres, err = pdptest.StartPostgres(); err != nil {
			return err
		}
	}
	t.database, err = t.lab.postgres.NewDatabase(ctx)
	return err
}

func assentOnPostgres(ctx context.Context, t *trial) (*target, error) {
	if err := t.newDatabase(ctx); err != nil {
		return nil, err
	}
	return t.serve(ctx, t.dir, "--database", t.database)
}

// verifyOnTwoReplicas adds a second server, on the same core as the first, and takes them in turn.
func verifyOnTwoReplicas(ctx context.Context, t *trial) (operation, error) {
	other := *t
	var err error
	if other.server, err = t.serve(ctx, t.dir, "--database", t.database); err != nil {
		return nil, err
	}
	t.cleanUp = func() error { return other.server.stopAfter(nil) }
	first, firstErr := verify("")(ctx, t)
	second, secondErr := verify("")(ctx, &other)
	var turn atomic.Uint64
	return func(ctx context.Context) (time.Duration, error) {
		return [...]operation{first, second}[turn.Add(1)%2](ctx)
	}, errors.Join(firstErr, secondErr)
}

// plainTransaction is the usual way to keep a single-use record and an unbroken log: one transaction for each
// call, which locks the log's head. It runs in this process, with no gRPC and no policy.
func plainTransaction(ctx context.Context, t *trial) (operation, error) {
	if err := t.newDatabase(ctx); err != nil {
		return nil, err
	}
	pool, err := pgxpool.New(ctx, t.database+"&pool_max_conns=8")
	if err != nil {
		return nil, err
	}
	t.cleanUp = func() error { pool.Close(); return nil }
	_, err = pool.Exec(ctx, `
		CREATE TABLE head (id integer PRIMARY KEY, size bigint, hash bytea);
		INSERT INTO head VALUES (1, 0, '');
		CREATE TABLE permits (request text PRIMARY KEY, id uuid);
		CREATE TABLE log (idx bigint PRIMARY KEY, hash bytea, payload bytea)`)
	if err != nil {
		return nil, err
	}
	return simple(func(ctx context.Context, t *trial) error {
		payload := t.workload.pick().wire
		return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			const insert = "INSERT INTO permits VALUES ($1, $2)"
			if _, err := tx.Exec(ctx, insert, uuid.NewString(), uuid.Must(uuid.NewV7())); err != nil {
				return err
			}
			var size int64
			var before []byte
			if err := tx.QueryRow(ctx, "SELECT size, hash FROM head WHERE id = 1 FOR UPDATE").
				Scan(&size, &before); err != nil {
				return err
			}
			hash := sha256.Sum256(append(before, payload...))
			_, logErr := tx.Exec(ctx, "INSERT INTO log VALUES ($1, $2, $3)", size, hash[:], payload)
			_, headErr := tx.Exec(ctx, "UPDATE head SET size = $1, hash = $2 WHERE id = 1", size+1, hash[:])
			return errors.Join(logErr, headErr)
		})
	})(ctx, t)
}
