package journal

import (
	"context"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	ledgerv1 "github.com/assent-pdp/assent/gen/assent/ledger/v1"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// writer is a ledger.Writer.
type writer struct {
	ledger.Writer
	held      *held
	holdBytes int

	// The transaction under way.
	journal *ledgerv1.Journal
	changes []change
	record  []byte
	own     [len(scattered)]rows // changes[:indexed], built only if the transaction reads after writing
	indexed int
	ownLock sync.RWMutex // never contended
}

func (w *writer) Head(ctx context.Context) ([]byte, time.Time, error) {
	j, now, err := w.held.catchUp(ctx, w.Writer, w.Writer.Head)
	return j.GetHead(), now, err
}

func (w *writer) Begin(ctx context.Context) (_ []byte, now time.Time, err error) {
	w.journal, now, err = w.held.catchUp(ctx, w.Writer, w.Writer.Begin)
	return w.journal.GetHead(), now, err
}

func (w *writer) Put(ctx context.Context, table ledger.Table, rows []ledger.Row) error {
	i, isScattered := placeOf(table)
	if !isScattered || len(w.journal.GetHead()) == 0 { // the first commit may copy in a whole ledger
		return w.Writer.Put(ctx, table, rows)
	}
	for _, row := range rows {
		w.changes, w.record = append(w.changes, change{i, row}), encode(w.record, change{i, row})
	}
	return nil
}

func (w *writer) Get(ctx context.Context, table ledger.Table, keys []string) ([]ledger.Row, error) {
	return get(ctx, w.Writer, table, keys, w.layers(table))
}

func (w *writer) Scan(ctx context.Context, table ledger.Table, from, to string, limit int) ([]ledger.Row, error) {
	return scan(ctx, w.Writer, table, from, to, limit, w.layers(table))
}

func (w *writer) layers(table ledger.Table) []layer {
	i, isScattered := placeOf(table)
	if !isScattered {
		return nil
	}
	for ; w.indexed < len(w.changes); w.indexed++ {
		c := w.changes[w.indexed]
		w.own[c.table].Set(c.Key, c.Record)
	}
	return []layer{{&w.ownLock, &w.own[i]}, {&w.held.RWMutex, &w.held.tables[i]}}
}

func (w *writer) Commit(ctx context.Context, head []byte, notable bool) error {
	defer w.Rollback() // after a commit, that only resets
	j, wasNext := w.journal, w.journal.GetNext()
	folded, err := w.fold(ctx)
	if err != nil {
		return err
	}

	// Deleting two records for each that is added keeps the journal short, and no commit long.
	var records []ledger.Row
	for ; j.GetFirst() < j.GetFolded() && len(records) < 2; j.First++ {
		records = append(records, ledger.Row{Key: recordKey(j.GetFirst())})
	}
	if len(w.record) > 0 {
		records = append(records, ledger.Row{Key: recordKey(wasNext), Record: w.record})
		j.Next++
		j.RoundBytes += uint64(len(w.record))
	}
	j.Head = head
	stored, err := proto.Marshal(j)
	if err == nil {
		err = w.Writer.Put(ctx, Table, records)
	}
	if err == nil {
		err = w.Writer.Commit(ctx, stored, notable)
	}
	if err != nil {
		return err
	}

	h := w.held
	h.Lock()
	defer h.Unlock()
	if h.next != wasNext { // a reader has caught up already, perhaps with later commits too
		return nil
	}
	for _, c := range folded {
		h.tables[c.table].Delete(c.Key)
		h.bytes -= size(c.Key, c.Record)
	}
	for _, c := range w.changes {
		h.set(c)
	}
	h.next = j.GetNext()
	return nil
}

func (w *writer) Rollback() {
	w.Writer.Rollback()
	clear(w.changes)
	w.changes, w.record, w.own, w.indexed = w.changes[:0], w.record[:0], [len(scattered)]rows{}, 0
}

// fold writes the round's next slice to the tables, if memory or the journal has grown too large.
func (w *writer) fold(ctx context.Context) (folded []change, _ error) {
	h := w.held
	h.RLock()
	if h.bytes > w.holdBytes || w.journal.GetRoundBytes() > 2*uint64(w.holdBytes) {
		folded = h.slice(w.journal, max(w.holdBytes/64, 4*len(w.record)))
	}
	h.RUnlock()

	var byTable [len(scattered)][]ledger.Row
	for _, c := range folded {
		byTable[c.table] = append(byTable[c.table], c.Row)
	}
	for i, rows := range byTable {
		if err := w.Writer.Put(ctx, scattered[i], rows); err != nil {
			return nil, err
		}
	}
	return folded, nil
}

// slice takes about that many bytes of rows from where the round has got to, and moves it on.
func (h *held) slice(j *ledgerv1.Journal, bytes int) (slice []change) {
	for ; int(j.GetRoundTable()) < len(scattered); j.RoundTable, j.RoundKey = j.GetRoundTable()+1, nil {
		table := int(j.GetRoundTable())
		h.tables[table].Ascend(string(j.GetRoundKey()), func(key string, record []byte) bool {
			slice, bytes = append(slice, change{table, ledger.Row{Key: key, Record: record}}), bytes-size(key, record)
			return bytes > 0
		})
		if bytes <= 0 {
			j.RoundKey = append([]byte(slice[len(slice)-1].Key), 0)
			return slice
		}
	}
	// The round has passed every row that was held when it began.
	j.Folded, j.RoundBegan, j.RoundBytes, j.RoundTable = j.GetRoundBegan(), j.GetNext(), 0, 0
	return slice
}
