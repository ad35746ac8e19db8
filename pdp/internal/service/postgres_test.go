//go:build full

package service_test

import (
	"log"
	"testing"

	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore/pgtest"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func TestMain(m *testing.M) {
	postgres, err := pgtest.Start()
	if err != nil {
		log.Fatal(err)
	}
	defer postgres.Close()
	newDatabase = func(t *testing.T) string {
		url, err := postgres.NewDatabase(t.Context())
		require.NoError(t, err)
		return url
	}
	m.Run()
}

func TestMove_FromSQLiteToPostgres_KeepsTheRoot(t *testing.T) {
	moveKeepsEverything(start(t, func(c *server.Config) { c.Database = "" }))
}

func TestCheck_DryRunOnAnotherReplica_SeesAPushAtOnce(t *testing.T) {
	a := start(t)
	b := connect(t, a.Another())
	for threshold := range 20 {
		version := a.Push(pdptest.Rego(promisesPolicy(threshold), withHold))
		resp, err := b.runner.Check(t.Context(), &assentv1.CheckRequest{Call: refund("", 1), DryRun: true})
		require.NoError(t, err)
		require.Equal(t, version, resp.GetPolicyVersion())
	}
}
