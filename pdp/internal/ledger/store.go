package ledger

import (
	"context"
	"time"
)

// Store keeps a ledger: a head, an append-only log, and tables of records in order of their keys.
// It knows nothing of what they mean. storetest holds the suite that every Store passes.
type Store interface {
	// Reader serves any goroutine, and sees every commit that has returned.
	Reader
	// Writer is for one goroutine at a time.
	Writer() Writer
	// Snapshot gives read one unchanging view of the store, and holds up no writer.
	Snapshot(ctx context.Context, read func(Reader) error) error
	// Shared reports whether other servers may write to the store too.
	Shared() bool
	// Listen calls hint when another server may have committed a notable entry, until ctx ends. Hints can be lost.
	Listen(ctx context.Context, hint func())
	Close() error
}

// Reader reads a Store.
type Reader interface {
	// Head gives the head record, and the store's own time if it is shared.
	Head(ctx context.Context) (head []byte, now time.Time, err error)
	// Get gives the rows that exist, in any order.
	Get(ctx context.Context, table Table, keys []string) ([]Row, error)
	// Scan gives the first rows whose keys are in [from, to), in order.
	Scan(ctx context.Context, table Table, from, to string, limit int) ([]Row, error)
	// Entries passes entries to yield, in order, until it returns false. yield must not use the store.
	Entries(ctx context.Context, span Span, yield func(Entry) bool) error
}

// Writer changes a Store. Between Begin and its Commit or Rollback, it reads its own writes.
// Outside them it sees what was committed before its last Head, if not more.
type Writer interface {
	Reader
	// Begin waits until no other writer is between Begin and Commit, then reads as Head does.
	Begin(ctx context.Context) (head []byte, now time.Time, err error)
	// Put writes rows with distinct keys, and deletes those whose Record is nil. It may put that
	// off, and leave its error to the next read, Append or Commit.
	Put(ctx context.Context, table Table, rows []Row) error
	Append(ctx context.Context, entries []Entry) error
	// Erase drops the payloads of the entries in [from, to).
	Erase(ctx context.Context, from, to int64) error
	// Commit replaces the head and returns once all is durable, even against a loss of power.
	// After an error, all may have been committed or nothing, but never a part.
	Commit(ctx context.Context, head []byte, notable bool) error
	// Rollback undoes all since Begin. It is needed after any error but Commit's.
	Rollback()
}

// Table names a table of records.
type Table string

// The tables. A new one needs a migration.
const (
	Requests    Table = "requests"
	Reviews     Table = "reviews"
	Listings    Table = "listings"
	Permits     Table = "permits"
	Pointers    Table = "pointers"
	Backlogs    Table = "backlogs"
	Budgets     Table = "budgets"
	Charges     Table = "charges"
	Policies    Table = "policies"
	Activations Table = "activations"
	Notes       Table = "notes"
	Activity    Table = "activity"
)

// Tables lists every table.
var Tables = []Table{
	Requests,
	Reviews,
	Listings,
	Permits,
	Pointers,
	Backlogs,
	Budgets,
	Charges,
	Policies,
	Activations,
	Notes,
	Activity,
}

// Row is one record. Its key may hold any bytes.
type Row struct {
	Key    string
	Record []byte
}

// Entry is one entry of the log, as stored.
type Entry struct {
	Index int64
	Time  int64 // microseconds since 1970
	// Notable marks an entry that followers want: anything but a decision or a report.
	Notable bool
	// TraceBefore is one more than the index of the entry before it in its request's trace, or 0.
	TraceBefore int64
	// Payload is an Event without its index and time; nil once erased.
	Payload []byte
	// Hashes holds the payload's hash, the leaf's, and that of each subtree which this leaf completes.
	Hashes []byte
}

// Span selects the first Limit entries in [From, To).
type Span struct {
	From, To    int64
	Limit       int
	NotableOnly bool
}
