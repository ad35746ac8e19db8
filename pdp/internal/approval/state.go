package approval

import (
	"iter"
	"time"

	ledgerv1 "github.com/assent-pdp/assent/gen/assent/ledger/v1"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// Table holds one kind of record. Its methods cannot fail: if the store does, the ledger abandons
// the command and all that it wrote.
type Table[Record any] interface {
	// Get gives nil if there is no record, and the same pointer each time if there is.
	Get(key string) *Record
	// Put keeps a new or changed record. Nil deletes.
	Put(key string, record *Record)
	// Scan yields the records from one key up to another, in order.
	Scan(from, to string) iter.Seq2[string, *Record]
	// Expect says that Get will soon be asked for a key, so that many can be fetched at once.
	Expect(key string)
}

// State is the ledger as one command sees it. It stays consistent even when a method returns a refusal.
type State struct {
	Now    time.Time
	Policy Activation
	Limits Limits

	Requests Table[ledgerv1.Request]
	Reviews  Table[ledgerv1.Review]
	Permits  Table[ledgerv1.Permit]
	Pointers Table[ledgerv1.Pointer]
	Backlogs Table[ledgerv1.Backlog]
	Budgets  Table[ledgerv1.Budget]
	Charges  Table[ledgerv1.Charge]

	// Log appends an entry, and adds it to the trace of the request with that key, if any.
	Log func(request string, event *assentv1.Event)
	// NewID gives an id that has never been used and cannot be guessed.
	NewID func(prefix string) string
}

// Activation is one period in which a policy is active. Going back to an earlier version is a new activation.
type Activation struct {
	Version string
	Number  int64
	// Restored is the Number of the activation that the last restore from a backup started, if any.
	Restored int64
}

// Limits are the operator's bounds on reviews and permits.
type Limits struct {
	PendingPerActor  int64
	PendingPerRunner int64
	PermitTTL        time.Duration
}

// DefaultLimits are the server's unless its flags say otherwise.
var DefaultLimits = Limits{PendingPerActor: 1_000, PendingPerRunner: 100_000, PermitTTL: 30 * time.Second}

// requestAt gives the record with that key, or a blank one that is kept only if it is Put.
func (s *State) requestAt(key string) *ledgerv1.Request {
	if key != "" {
		if record := s.Requests.Get(key); record != nil {
			return record
		}
	}
	return &ledgerv1.Request{}
}

// review gives the review with that id as it stands now, or nil.
func (s *State) review(id string) *Review {
	if id == "" {
		return nil
	}
	r := ReviewOf(s.Reviews.Get(id))
	if r != nil {
		s.endIfLapsed(r)
	}
	return r
}

func (s *State) pointedReview(pointer string) *Review {
	return s.review(s.Pointers.Get(pointer).GetId())
}
