package ledger

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/google/uuid"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// Tx is the ledger as a command sees it. What a command changes is staged until it returns, and is then appended to
// the log: each record that it puts goes into the next entry that it logs, or else into its last.
type Tx struct {
	approval.State
	// Settings holds values that all servers must agree on. They are logged, and outlive a prune.
	Settings approval.Table[wrapperspb.BytesValue]
	// Notes holds small values that decide no call, such as how far notifications have got. They are not logged.
	Notes notes

	view
	writer    Writer
	shared    bool           // other servers write to the store too
	committed *ledgerv2.Head // which readers share
	unwritten int            // how many of the tail's last entries are not in the store yet
	rows      int            // about how many blocks hold the others
	loaded    int            // bytes of reviews that the transaction has read

	policies approval.Table[ledgerv2.Policy]
	sessions *sessions
	tables   []stagedTable
	caches   caches
	onReview func(*approval.Review) // is shown each new record of a review

	// The command under way.
	entries     []stagedEntry
	records     []byte
	changed     bool // it needs a commit before it is answered
	changedHead bool
	err         error // the first failure of the store, which rules do not see
}

// stagedEntry is an entry that has no index or time yet.
type stagedEntry struct {
	Entry
	summary
}

func newTx(writer Writer, limits approval.Limits) *Tx {
	tx := &Tx{writer: writer, caches: newCaches(), onReview: func(*approval.Review) {}}
	tx.view = view{store: writer, usesFilters: true, pages: map[uint64][]*page{}}
	tx.Notes = notes{tx}

	reviews := newTable[ledgerv2.Review](tx, reviewKey)
	reviews.load = tx.loadReview
	reviews.stored = func(_ string, r *ledgerv2.Review) *ledgerv2.Review { return approval.ReviewOf(r).WithoutCall() }
	budgets := newTable[ledgerv2.Budget](tx, named(kindBudget))
	budgets.load, budgets.stored = tx.loadBudget, tx.storeBudget
	requests := newTable[ledgerv2.Request](tx, named(kindRequest))
	requests.loaded = func(r *ledgerv2.Request) { unpackPermit(&r.PermitId, &r.PackedPermit) }
	pointers := newTable[ledgerv2.Pointer](tx, hashed(kindPointer))
	pointers.loaded = func(p *ledgerv2.Pointer) { unpackPermit(&p.Id, &p.PackedPermit) }
	tx.State = approval.State{
		Limits:        limits,
		Requests:      requests,
		Reviews:       reviews,
		Permits:       newTable[ledgerv2.Permit](tx, permitKey),
		Pointers:      pointers,
		Backlogs:      newTable[ledgerv2.Backlog](tx, hashed(kindBacklog)),
		Budgets:       budgets,
		Charges:       charges{tx},
		Sessions:      newSessions(tx),
		Grants:        grants{newGrantTable(tx, kindGrant, decode[ledgerv2.Grant])},
		GrantPointers: newGrantTable(tx, kindGrantPointer, decodeGrantPointer),
		GrantUses:     newGrantTable(tx, kindGrantUses, decodeCount),
		NextIndex:     tx.nextIndex,
		Log:           tx.log,
		NewID:         newID,
		NewPermitID:   tx.newPermitID,
	}
	tx.Settings = newTable[wrapperspb.BytesValue](tx, hashed(kindSetting))
	tx.policies = newTable[ledgerv2.Policy](tx, hashed(kindPolicy))
	return tx
}

// newID rises with time, because a B-tree takes rising keys twice as fast as random ones.
func newID(prefix string) string {
	id := uuid.Must(uuid.NewV7())
	return prefix + hex.EncodeToString(id[:])
}

func (tx *Tx) newPermitID() string {
	var id [approval.KeySize]byte
	binary.BigEndian.PutUint64(id[:], uint64(tx.nextIndex())<<(64-8*permitIndexSize))
	_, _ = rand.Read(id[permitIndexSize:]) // it never fails
	return permitPrefix + hex.EncodeToString(id[:])
}

// nextIndex is that of the next entry to be logged, if the command is one that commits.
func (tx *Tx) nextIndex() int64 { return tx.tail.end() + int64(len(tx.entries)) }

// Head gives the head as it stands in this transaction. The caller must not change it.
func (tx *Tx) Head() *ledgerv2.Head { return tx.head }

// EditHead gives the head, to be changed. If the command logs an entry, that records the change.
func (tx *Tx) EditHead() *ledgerv2.Head {
	tx.changedHead = true
	return tx.editHead()
}

// editHead is for the fields that only say how far the log and its indexes have got.
func (tx *Tx) editHead() *ledgerv2.Head {
	tx.changed = true
	if tx.head == tx.committed {
		tx.head = proto.CloneOf(tx.committed)
	}
	if tx.head.Index == nil {
		tx.head.Index = &ledgerv2.Index{}
	}
	return tx.head
}

func (tx *Tx) fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// full says that the transaction holds enough, and further work should wait for the next.
func (tx *Tx) full() bool { return tx.loaded >= maxGroupBytes }

func (tx *Tx) stage(key string, record proto.Message) {
	options := proto.MarshalOptions{UseCachedSize: true}
	records := protowire.AppendVarint(protowire.AppendString(tx.records, key), uint64(proto.Size(record)))
	records, err := options.MarshalAppend(records, record)
	tx.records, tx.changed = records, true
	tx.fail(err)
}

// takeRecords gives the records that have changed since the last entry.
func (tx *Tx) takeRecords() []byte {
	for _, t := range tx.tables {
		t.stageChanges()
	}
	records := tx.records
	if len(records) > blockBytes { // too large to copy, or to keep as a buffer
		tx.records = nil
		return records
	}
	tx.records = records[:0]
	return append([]byte(nil), records...)
}

func (tx *Tx) log(request string, event *assentv1.Event) {
	if opened := event.GetReviewOpened(); opened != nil {
		tx.Reviews.Get(opened.GetId()).CallEntry = tx.nextIndex()
	}
	encoded, err := proto.Marshal(event)
	tx.fail(err)
	entry := Entry{notable: isNotable(event), event: encoded, trace: []byte(request), records: tx.takeRecords()}
	tx.entries = append(tx.entries, stagedEntry{entry, summarize(event)})
}

// errPanicked is a fault in this program, and says nothing of the store.
var errPanicked = errors.New("a command panicked")

// run applies one command, and leaves its entries staged. result is the command's own error, which undoes nothing.
// After err, the transaction must be rolled back.
func (tx *Tx) run(apply func(*Tx) error) (result, err error) {
	for _, t := range tx.tables {
		t.reset()
	}
	clear(tx.entries)
	tx.entries, tx.records, tx.changed, tx.changedHead, tx.err = tx.entries[:0], tx.records[:0], false, false, nil
	defer func() {
		// A rule that was given no record because the store failed may well panic. The store's error then comes first.
		if cause := recover(); cause != nil {
			tx.fail(fmt.Errorf("%w: %v\n%s", errPanicked, cause, debug.Stack()))
		}
		err = tx.err
	}()

	result = apply(tx)
	if tx.changedHead && len(tx.entries) > 0 {
		tx.stageSettings()
	}
	switch records := tx.takeRecords(); {
	case len(records) == 0:
	case len(tx.entries) == 0:
		tx.fail(fmt.Errorf("%w: it changed records and logged nothing", errPanicked))
	default:
		last := &tx.entries[len(tx.entries)-1]
		last.records = append(last.records, records...)
	}
	return result, nil
}

// stageSettings records the head, without the fields that the log and its indexes give.
func (tx *Tx) stageSettings() {
	settings := proto.CloneOf(tx.head)
	settings.Size, settings.Frontier, settings.NotableEnd, settings.Commits, settings.Index = 0, nil, 0, 0, nil
	tx.stage(string(rune(kindHead)), settings)
}
