package pdptest

import (
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore/pgtest"
)

// LedgerFile is the name of the SQLite ledger in a data folder.
const LedgerFile = sqlstore.LedgerFile

// Postgres is a real PostgreSQL server in a temporary folder.
type Postgres = pgtest.Server

// StartPostgres starts a PostgreSQL server, which the caller must close.
func StartPostgres() (*Postgres, error) { return pgtest.Start() }
