package journal

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/btree"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	ledgerv1 "github.com/assent-pdp/assent/gen/assent/ledger/v1"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// rows are records by key. A nil one has been deleted.
type rows = btree.Map[string, []byte]

func placeOf(table ledger.Table) (_ int, isScattered bool) {
	i := slices.Index(scattered[:], table)
	return i, i >= 0
}

// change is one row of a journal record.
type change struct {
	table int
	ledger.Row
}

// size is about what a row takes in memory.
func size(key string, record []byte) int { return len(key) + len(record) + 64 }

// held is the latest value of every key in the journal's records before next, except those that
// this process has seen folded.
type held struct {
	sync.RWMutex
	tables [len(scattered)]rows
	bytes  int
	next   uint64
	loaded uint64 // how many records were read from the store, not written by this process
}

func (h *held) set(c change) {
	if old, had := h.tables[c.table].Set(c.Key, c.Record); had {
		h.bytes -= size(c.Key, old)
	}
	h.bytes += size(c.Key, c.Record)
}

type headFunc func(context.Context) ([]byte, time.Time, error)

func readJournal(ctx context.Context, readHead headFunc) (*ledgerv1.Journal, time.Time, error) {
	j := &ledgerv1.Journal{}
	stored, now, err := readHead(ctx)
	if err == nil && proto.Unmarshal(stored, j) != nil {
		err = errDamaged
	}
	return j, now, err
}

// catchUp reads the head, and any records that another process has added or that a commit of unknown
// outcome did.
func (h *held) catchUp(
	ctx context.Context, base ledger.Reader, readHead headFunc,
) (*ledgerv1.Journal, time.Time, error) {
	for triedFirst := int64(-1); ; readHead = base.Head {
		j, now, err := readJournal(ctx, readHead)
		if err != nil {
			return nil, now, err
		}
		if whole, err := h.load(ctx, base, j); whole || err != nil {
			return j, now, err
		}
		if triedFirst == int64(j.GetFirst()) { // otherwise the missing records were folded and deleted meanwhile
			return nil, now, errDamaged
		}
		triedFirst = int64(j.GetFirst())
	}
}

func (h *held) load(ctx context.Context, base ledger.Reader, j *ledgerv1.Journal) (whole bool, _ error) {
	h.RLock()
	current := h.next >= j.GetNext()
	h.RUnlock()
	if current {
		return true, nil
	}

	h.Lock()
	defer h.Unlock()
	// Start afresh if records have come and gone unseen, or if much is held that others have folded.
	if h.next < j.GetFirst() || (h.next < j.GetNext() && h.loaded > 2*(j.GetNext()-j.GetFirst())) {
		h.tables, h.bytes, h.next, h.loaded = [len(scattered)]rows{}, 0, j.GetFirst(), 0
	}
	for h.next < j.GetNext() {
		records, err := base.Scan(ctx, Table, recordKey(h.next), recordKey(j.GetNext()), 64)
		if err != nil || len(records) == 0 {
			return false, err
		}
		for _, record := range records {
			if record.Key != recordKey(h.next) {
				return false, nil
			}
			changes, err := decode(record.Record)
			if err != nil {
				return false, err
			}
			for _, c := range changes {
				h.set(c)
			}
			h.next++
			h.loaded++
		}
	}
	return true, nil
}

// A record is a run of changes. Each is twice its table's place, plus one if it deletes; then its
// key and its record, each after its length.

func encode(b []byte, c change) []byte {
	kind := byte(2 * c.table)
	if c.Record == nil {
		kind++
	}
	return protowire.AppendBytes(protowire.AppendString(append(b, kind), c.Key), c.Record)
}

func decode(b []byte) (changes []change, _ error) {
	for len(b) > 0 {
		c, deletes := change{table: int(b[0] / 2)}, b[0]%2 == 1
		key, n := protowire.ConsumeString(b[1:])
		if n < 0 || c.table >= len(scattered) {
			return nil, errDamaged
		}
		record, m := protowire.ConsumeBytes(b[1+n:])
		if m < 0 {
			return nil, errDamaged
		}
		if c.Key, b = key, b[1+n+m:]; !deletes {
			c.Record = slices.Clone(record)
		}
		changes = append(changes, c)
	}
	return changes, nil
}
