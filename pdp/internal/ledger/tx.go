package ledger

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	ledgerv1 "github.com/assent-pdp/assent/gen/assent/ledger/v1"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// Tx is the ledger as a group of commands sees it: the store, with their changes laid over it.
type Tx struct {
	approval.State
	// Head is the head to be committed. Use EditHead to change it.
	Head *ledgerv1.Head
	// Notes holds small values that servers share, such as how far notifications have got.
	Notes approval.Table[wrapperspb.BytesValue]

	policies    approval.Table[assentv1.PolicySource]
	activations approval.Table[assentv1.Event]
	activity    approval.Table[assentv1.Activity]
	tables      []cache

	ctx      context.Context
	writer   Writer
	readOnly bool
	changed  bool
	entries  []pendingEntry
	loaded   int // bytes of records read from the store

	// Every commit changes the head, so the tables' caches are good for as long as it is this one.
	committedBytes []byte
	committedHead  *ledgerv1.Head
}

// pendingEntry is an entry that has no place in the log yet.
type pendingEntry struct {
	request string
	payload []byte
	notable bool
	count   count
}

// abort is the panic by which a failing store ends a group, so that no rule has to handle errors.
type abort struct{ error }

var errMustCommit = errors.New("a command that defers its entries changed a record")

// aborted gives the error behind a recovered panic, or nil if there was none.
func aborted(recovered any) error {
	switch recovered := recovered.(type) {
	case nil:
		return nil
	case abort:
		return recovered.error
	default:
		return fmt.Errorf("a command panicked: %v\n%s", recovered, debug.Stack())
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(abort{err})
	}
}

// hotRecords is how many records of a table that most commands share may outlive their group.
const hotRecords = 10_000

func newTx(writer Writer, limits approval.Limits) *Tx {
	tx := &Tx{writer: writer}
	reviews := newTable[ledgerv1.Review](tx, Reviews, 0)
	reviews.listings = listingsOf
	tx.State = approval.State{
		Limits:   limits,
		Requests: newTable[ledgerv1.Request](tx, Requests, 0),
		Reviews:  reviews,
		Permits:  newTable[ledgerv1.Permit](tx, Permits, 0),
		Pointers: newTable[ledgerv1.Pointer](tx, Pointers, 0),
		Backlogs: newTable[ledgerv1.Backlog](tx, Backlogs, hotRecords),
		Budgets:  newTable[ledgerv1.Budget](tx, Budgets, hotRecords),
		Charges:  newTable[ledgerv1.Charge](tx, Charges, 0),
		Log:      tx.log,
		NewID:    newID,
	}
	tx.Notes = newTable[wrapperspb.BytesValue](tx, Notes, 0)
	tx.policies = newTable[assentv1.PolicySource](tx, Policies, 0)
	tx.activations = newTable[assentv1.Event](tx, Activations, 0)
	tx.activity = newTable[assentv1.Activity](tx, Activity, hotRecords)
	return tx
}

// newID rises with time, because a B-tree takes rising keys twice as fast as random ones.
func newID(prefix string) string {
	id := must(uuid.NewV7())
	return prefix + hex.EncodeToString(id[:])
}

// start readies the Tx for a group, and reports whether the head is new to it.
func (tx *Tx) start(ctx context.Context, head []byte) (moved bool) {
	if moved = tx.committedHead == nil || !bytes.Equal(head, tx.committedBytes); moved {
		tx.forget()
		tx.committedBytes, tx.committedHead = head, must(decode[ledgerv1.Head](head))
	}
	clear(tx.entries)
	tx.ctx, tx.entries, tx.readOnly, tx.changed, tx.loaded = ctx, tx.entries[:0], false, false, 0
	tx.Head, tx.Policy = tx.committedHead, activation(tx.committedHead)
	return moved
}

// full says that the transaction holds enough, and further work should wait for the next.
func (tx *Tx) full() bool { return tx.loaded >= maxGroupBytes }

func (tx *Tx) change() {
	if tx.readOnly {
		check(errMustCommit)
	}
	tx.changed = true
}

// EditHead gives the head, to be changed.
func (tx *Tx) EditHead() *ledgerv1.Head {
	tx.change()
	if tx.Head == tx.committedHead { // which readers share
		tx.Head = proto.CloneOf(tx.Head)
	}
	return tx.Head
}

func (tx *Tx) log(request string, event *assentv1.Event) {
	notable := event.GetDecided() == nil && event.GetReported() == nil
	tx.entries = append(tx.entries, pendingEntry{
		request: request,
		payload: must(proto.Marshal(event)),
		notable: notable,
		count:   countOf(event, tx.Now),
	})
}

// write gives the pending entries their places in the log and in their traces, and writes all but the head.
func (tx *Tx) write() (entries []Entry, newHead []byte) {
	head := tx.EditHead()
	head.Time = tx.Now.UnixMicro()
	head.Commits++
	entries = make([]Entry, len(tx.entries))
	for i, d := range tx.entries {
		entry := &entries[i]
		*entry = Entry{Index: head.GetSize(), Time: head.GetTime(), Notable: d.notable, Payload: d.payload}
		entry.Hashes, head.Frontier = Grow(head.GetFrontier(), entry.Index, entry.Time, sha256.Sum256(entry.Payload))
		head.Size++
		tx.add(d.count)
		if d.notable {
			head.NotableEnd = head.GetSize()
		}
		if d.request != "" {
			request := tx.Requests.Get(d.request)
			if request == nil {
				request = &ledgerv1.Request{}
			}
			entry.TraceBefore, request.TraceEnd = request.GetTraceEnd(), head.GetSize()
			tx.Requests.Put(d.request, request)
		}
	}
	for _, t := range tx.tables {
		t.flush()
	}
	check(tx.writer.Append(tx.ctx, entries)) // last, so that a bad row fails here and not in doubt at the commit
	return entries, must(proto.Marshal(head))
}

func (tx *Tx) committed(head []byte) {
	tx.committedBytes, tx.committedHead = head, tx.Head
	tx.trim()
}

func (tx *Tx) trim() {
	for _, t := range tx.tables {
		t.trim()
	}
}

func (tx *Tx) forget() {
	for _, t := range tx.tables {
		t.forget()
	}
}
