package approval

import (
	"time"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// Table holds one kind of record. Its methods cannot fail: if the store does, the ledger drops the command's answer
// and all that it wrote.
type Table[Record any] interface {
	// Get gives nil if there is no record, and the same pointer each time if there is.
	Get(key string) *Record
	// Put keeps a new or changed record. A command that puts one must also log an entry.
	Put(key string, record *Record)
}

// Grants holds grants by id.
type Grants interface {
	Table[ledgerv2.Grant]
	// InBrief is a quicker Get, whose record may have only what ParseGrantInBrief reads. A later Get completes that
	// same record, and must come before any change to it.
	InBrief(id string) *ledgerv2.Grant
}

// Charges holds what permits have taken from budgets. It cannot fail either.
type Charges interface {
	Add(charge *ledgerv2.Charge)
	// Scan passes use the amounts that earlier commands charged to a budget in [from, to), in any order. It gives the
	// time of the first charge after those, or math.MaxInt64.
	Scan(budget string, from, to int64, use func(amount string)) (next int64)
}

// Moment is all that can end a review without anyone's touching it.
type Moment struct {
	Now    time.Time
	Policy Activation
	Clock  *ledgerv2.Clock
}

// State is the ledger as one command sees it. It stays consistent even when a method returns a refusal.
type State struct {
	Moment
	Limits Limits

	Requests Table[ledgerv2.Request]
	Reviews  Table[ledgerv2.Review]
	Permits  Table[ledgerv2.Permit]
	Pointers Table[ledgerv2.Pointer]
	Backlogs Table[ledgerv2.Backlog]
	Budgets  Table[ledgerv2.Budget]
	Charges  Charges
	Sessions Sessions

	Grants        Grants
	GrantPointers Table[ledgerv2.Pointer]
	GrantUses     Table[ledgerv2.Count]

	// NextIndex is that of the next entry to be logged, in a command that changes a record.
	NextIndex func() int64
	// Log appends an entry, and adds it to the trace of the request with that key, if any.
	Log func(request string, event *assentv1.Event)
	// NewID gives an id that has never been used and cannot be guessed.
	NewID func(prefix string) string
	// NewPermitID does so for a permit, which must be put before the next entry is logged.
	NewPermitID func() string
}

// Activation is one period in which a policy is active. Going back to an earlier version is a new activation.
type Activation struct {
	Version string
	Number  int64
	// These are the Numbers of the last activations that changed the Rego, that voided all reviews, and that a restore
	// from a backup started. Each counts as the one before it too.
	Rules, Voided, Restored int64
	// RestoredAt is the time of that restore by the windows' clock, and RestoredEntry is the index of its entry.
	RestoredAt, RestoredEntry int64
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
func (s *State) requestAt(key string) *ledgerv2.Request {
	if key != "" {
		if record := s.Requests.Get(key); record != nil {
			return record
		}
	}
	return &ledgerv2.Request{}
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
