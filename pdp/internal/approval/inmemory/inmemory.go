// Package inmemory gives an approval.State whose records are in maps, for trying out calls with no ledger.
package inmemory

import (
	"math"
	"strconv"
	"time"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// NewState gives an empty state in which a policy is active. It keeps no log, and its ids count up from 1.
func NewState(now time.Time, policyVersion string) *approval.State {
	var ids, entries int64
	newID := func(prefix string) string { ids++; return prefix + strconv.FormatInt(ids, 10) }
	return &approval.State{
		Moment:        approval.Moment{Now: now, Policy: approval.Activation{Version: policyVersion, Number: 1}},
		Limits:        approval.DefaultLimits,
		Requests:      table[ledgerv2.Request]{},
		Reviews:       table[ledgerv2.Review]{},
		Permits:       table[ledgerv2.Permit]{},
		Pointers:      table[ledgerv2.Pointer]{},
		Backlogs:      table[ledgerv2.Backlog]{},
		Budgets:       table[ledgerv2.Budget]{},
		Charges:       &charges{},
		Sessions:      sessions{},
		Grants:        grants{table[ledgerv2.Grant]{}},
		GrantPointers: table[ledgerv2.Pointer]{},
		GrantUses:     table[ledgerv2.Count]{},
		NextIndex:     func() int64 { return entries },
		Log:           func(string, *assentv1.Event) { entries++ },
		NewID:         newID,
		NewPermitID:   func() string { return newID("prm_") },
	}
}

type table[R any] map[string]*R

func (t table[R]) Get(key string) *R         { return t[key] }
func (t table[R]) Put(key string, record *R) { t[key] = record }

type grants struct{ table[ledgerv2.Grant] }

func (g grants) InBrief(id string) *ledgerv2.Grant { return g.Get(id) }

type sessions map[string]*approval.Session

func (s sessions) Get(key string) *approval.Session { return s[key] }

func (s sessions) Put(key string, session *approval.Session, _ *approval.SessionRecord) {
	s[key] = session
}

type charges []*ledgerv2.Charge

func (c *charges) Add(charge *ledgerv2.Charge) { *c = append(*c, charge) }

func (c *charges) Scan(budget string, from, to int64, use func(string)) int64 {
	next := int64(math.MaxInt64)
	for _, charge := range *c {
		switch at := charge.GetTime(); {
		case string(charge.GetBudget()) != budget || at < from:
		case at < to:
			use(charge.GetAmount())
		default:
			next = min(next, at)
		}
	}
	return next
}
