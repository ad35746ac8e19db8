package ledger

import (
	"cmp"
	"context"
	"slices"
	"sort"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// view finds entries and records in the ledger as one head describes it. It is for one goroutine.
type view struct {
	ctx   context.Context
	store Reader
	head  *ledgerv2.Head
	// tail is the entries that the stored indexes do not cover yet. Only lookups of records need it.
	tail *segment

	// usesFilters is false in a view that lasts too short a time to be worth loading them.
	usesFilters bool
	filters     []runFilter        // in the order of the runs, as they were at the last lookup
	pages       map[uint64][]*page // by run, the most recently read last
	blocks      [][]Entry          // the same
}

const (
	cachedPagesPerRun = 8
	cachedBlocks      = 16
)

// read gives use a view of the last commit.
func read(ctx context.Context, store Store, use func(*view) error) error {
	var failure error
	err := store.Snapshot(ctx, func(snapshot Reader) error {
		v := &view{ctx: ctx, store: snapshot, pages: map[uint64][]*page{}}
		if v.head, failure = ReadHead(ctx, snapshot); failure == nil {
			failure = use(v)
		}
		return nil
	})
	if err != nil {
		return unavailable(err)
	}
	return failure
}

// readWithTail is read for lookups of records and counts, which need the entries that are not indexed yet.
func readWithTail(ctx context.Context, store Store, use func(*view) error) error {
	return read(ctx, store, func(v *view) error {
		if _, err := v.loadTail(); err != nil {
			return err
		}
		return use(v)
	})
}

func (v *view) runs() []*ledgerv2.Run { return v.head.GetIndex().GetRuns() }

// indexed is how many entries the runs cover.
func (v *view) indexed() int64 { return v.head.GetIndex().GetSize() }

// loadTail reads the entries that the tail lacks, and gives them.
func (v *view) loadTail() (added []Entry, _ error) {
	if v.tail == nil || v.tail.from != v.indexed() || v.tail.end() > v.head.GetSize() {
		v.tail = newSegment(v.indexed(), v.head.GetIndex().GetFrontier())
	}
	had := len(v.tail.entries)
	for e, err := range readEntries(v.ctx, v.store, Span{From: v.tail.end(), To: v.head.GetSize()}) {
		if err == nil {
			err = v.tail.addStored(e)
		}
		if err != nil {
			return nil, err
		}
	}
	if !slices.Equal(v.tail.frontier, v.head.GetFrontier()) {
		return nil, damagedLog("its latest entries do not give its root")
	}
	return v.tail.entries[had:], nil
}

// entry gives an entry that must exist. The caller must not change it.
func (v *view) entry(index int64) (*Entry, error) {
	if v.tail != nil && index >= v.tail.from && index < v.tail.end() {
		return &v.tail.entries[index-v.tail.from], nil
	}
	for _, block := range slices.Backward(v.blocks) {
		if i := index - block[0].Index; i >= 0 && i < int64(len(block)) {
			return &block[i], nil
		}
	}
	block, err := readBlock(v.ctx, v.store, index)
	if err != nil {
		return nil, err
	}
	e := &block[index-block[0].Index]
	if !slices.ContainsFunc(block, func(e Entry) bool { return e.size() > maxSharedBytes/4 }) {
		v.blocks = keepLast(v.blocks, block, cachedBlocks)
	}
	return e, nil
}

func keepLast[T any](list []T, added T, limit int) []T {
	if len(list) == limit {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, added)
}

// noEntry stands for the index of an entry that does not exist.
const noEntry = -1

// find gives the index of the last entry that wrote a key. For a permit it may give one that does not have it.
func (v *view) find(key string) (int64, error) {
	if index, ok := v.tail.latest[key]; ok {
		return index, nil
	}
	first, inPostings := int64(noEntry), postingKey(key)
	runs := v.runs()
	if key[0] != kindPermit {
		var err error
		if runs, err = v.runsThatMayHold(inPostings, make([]*ledgerv2.Run, 0, 4)); err != nil {
			return 0, err
		}
	} else if issuedAt(key) < v.tail.end() {
		first = issuedAt(key)
	}
	for _, run := range slices.Backward(runs) {
		if run.GetToIndex() <= first {
			break
		}
		if found, err := v.findInRun(run, key, inPostings); err != nil || found != noEntry {
			return found, err
		}
	}
	return first, nil
}

func (v *view) findInRun(run *ledgerv2.Run, key, inPostings string) (found int64, failure error) {
	found = noEntry
	err := v.eachWithKey(run, inPostings, func(posting string) (goOn bool) {
		index := indexIn(posting)
		if unusedBytes(key[0]) != [4]int{} {
			var e *Entry
			if e, failure = v.entry(index); failure != nil {
				return false
			}
			if _, has := e.record(key); !has {
				return true
			}
		}
		found = index
		return false
	})
	return found, cmp.Or(err, failure)
}

// eachWithKey passes visit a key's postings in a run, the latest first, until it returns false. The ids of requests and
// attempts are scattered over the pages, so those pages are neither decoded whole nor cached.
func (v *view) eachWithKey(run *ledgerv2.Run, key string, visit func(string) bool) error {
	if key[0] != kindRequest && key[0] != kindPointer {
		return v.descend(run, key, key+lastBound, visit)
	}
	for at := key + lastBound; at >= key; {
		p, err := readPage(v.ctx, v.store, run, at, key)
		if err != nil {
			return err
		}
		for _, posting := range slices.Backward(p.postings) {
			if !visit(posting) {
				return nil
			}
		}
		at = p.low
	}
	return nil
}

// valueAt gives a key's value in the entry that find gave, if the key exists.
func (v *view) valueAt(key string, index int64) (value []byte, found bool, _ error) {
	if index == noEntry {
		return nil, false, nil
	}
	e, err := v.entry(index)
	if err != nil {
		return nil, false, err
	}
	value, found = e.record(key)
	if !found && (key[0] != kindPermit || issuedAt(key) != index) {
		return nil, false, damagedIndex("entry %d lacks a record that the index says it has", index)
	}
	return value, found, nil
}

// lookUp gives a key's record, or nil.
func lookUp[R any, M message[R]](v *view, key string) (*R, error) {
	index, err := v.find(key)
	if err != nil {
		return nil, err
	}
	return recordAt[R, M](v, key, index)
}

// recordAt is valueAt for a record, or nil.
func recordAt[R any, M message[R]](v *view, key string, index int64) (*R, error) {
	value, found, err := v.valueAt(key, index)
	if !found {
		return nil, err
	}
	return decode[R, M](value)
}

// scanCharges implements approval.Charges.Scan.
func (v *view) scanCharges(budget string, from, to int64, use func(amount string)) (next int64, _ error) {
	key := chargeKey(budget)
	scan := newChargeScan(key+approval.Ordinal(from), to, use)
	runs, err := v.runsThatMayHold(key, make([]*ledgerv2.Run, 0, 16))
	if err != nil {
		return 0, err
	}
	for _, run := range runs {
		if run.GetFirstCharge() == 0 || run.GetLastCharge() < from || run.GetFirstCharge() >= scan.next {
			continue
		}
		if err := v.ascend(run, scan.first, key+lastBound, scan.visit); err != nil {
			return 0, err
		}
	}
	recent := v.tail.charges[key]
	for i := sort.SearchStrings(recent, scan.first); i < len(recent) && scan.visit(recent[i]); {
		i++
	}
	return scan.next, nil
}

// forgetMergedRuns frees the cached pages of runs that the head no longer lists.
func (v *view) forgetMergedRuns() {
	for id := range v.pages {
		if !slices.ContainsFunc(v.runs(), func(run *ledgerv2.Run) bool { return run.GetId() == id }) {
			delete(v.pages, id)
		}
	}
}

// page gives the page of a run that would hold a posting.
func (v *view) page(run *ledgerv2.Run, posting string) (*page, error) {
	cached := v.pages[run.GetId()]
	for _, p := range slices.Backward(cached) {
		if p.holds(posting) {
			return p, nil
		}
	}
	p, err := readPage(v.ctx, v.store, run, posting, "")
	if err != nil {
		return nil, err
	}
	v.pages[run.GetId()] = keepLast(cached, p, cachedPagesPerRun)
	return p, nil
}

// ascend passes a run's postings in [from, to) to visit, in order, until it returns false.
func (v *view) ascend(run *ledgerv2.Run, from, to string, visit func(string) bool) error {
	for from < to {
		p, err := v.page(run, from)
		if err != nil {
			return err
		}
		for _, posting := range p.postings[p.search(from):] {
			if posting >= to || !visit(posting) {
				return nil
			}
		}
		from = p.high + "\x00"
	}
	return nil
}

// descend is ascend in the opposite order.
func (v *view) descend(run *ledgerv2.Run, from, to string, visit func(string) bool) error {
	for at := to; at >= from; {
		p, err := v.page(run, at)
		if err != nil {
			return err
		}
		for _, posting := range slices.Backward(p.postings[:p.search(to)]) {
			if posting < from || !visit(posting) {
				return nil
			}
		}
		at = p.low
	}
	return nil
}
