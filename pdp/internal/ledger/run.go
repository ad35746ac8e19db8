package ledger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/encoding/protowire"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
)

// A run is sorted postings, in pages. A page's key is its run's id and its upper bound. Its value is its lower bound,
// so that a missing page is noticed, and then each posting as its difference from the one before: a mask with a bit for
// each byte that differs, and those bytes. A posting of another length is announced by an empty mask and that length.
// The rows before the pages hold the run's Bloom filter: its length, and then its pieces.

const (
	// pageFill lets one page fill a page of SQLite's, and two one of PostgreSQL's.
	pageFill = 3960
	// firstBound is below every posting, and lastBound above.
	firstBound, lastBound = "\x01", "\xff"
)

func runKey(run *ledgerv2.Run) string { return string(binary.BigEndian.AppendUint64(nil, run.GetId())) }

// readPages gives up to limit pages of a run, unparsed, from the one that would hold a posting.
func readPages(ctx context.Context, store Reader, run *ledgerv2.Run, posting string, limit int) ([]*page, error) {
	id := runKey(run)
	rows, err := scanRows(ctx, store, Pages, id+max(posting, firstBound), id+lastBound+"\x00", limit)
	if err != nil {
		return nil, err
	}
	pages := make([]*page, len(rows))
	for i, row := range rows {
		if pages[i], err = pageIn(row); err != nil {
			return nil, err
		}
		if i == 0 && pages[0].low >= max(posting, firstBound) || i > 0 && pages[i].low != pages[i-1].high {
			pages = nil
			break
		}
	}
	if len(pages) == 0 {
		return nil, damagedIndex("the index of entries %d to %d lacks a page", run.GetFromIndex(), run.GetToIndex()-1)
	}
	return pages, nil
}

// readPage gives the page of a run that would hold a posting. prefix is as in parse.
func readPage(ctx context.Context, store Reader, run *ledgerv2.Run, posting, prefix string) (*page, error) {
	pages, err := readPages(ctx, store, run, posting, 1)
	if err != nil {
		return nil, err
	}
	return pages[0], pages[0].parse(prefix)
}

// runReader goes through all of a run's postings in order.
type runReader struct {
	store Reader
	run   *ledgerv2.Run
	// posting is the one that advance came to, or nil at the end. The next takes its place in memory.
	posting []byte

	rest  fields  // of its page
	ahead []*page // that have been read but not begun
	after string  // the upper bound of the last page to have been begun
}

func (r *runReader) advance(ctx context.Context) (err error) {
	for len(r.rest.b) == 0 {
		if r.after == lastBound {
			r.posting = nil
			return nil
		}
		if len(r.ahead) == 0 {
			if r.ahead, err = readPages(ctx, r.store, r.run, r.after+"\x00", 8); err != nil {
				return err
			}
		}
		r.rest.b, r.after, r.ahead, r.posting = r.ahead[0].encoded, r.ahead[0].high, r.ahead[1:], r.posting[:0]
	}
	if r.posting = r.rest.nextPosting(r.posting); r.rest.broken || len(r.posting) == 0 {
		return errBrokenPage
	}
	return nil
}

// runWriter turns postings, in order, into rows.
type runWriter struct {
	run    *ledgerv2.Run
	filter filter
	rows   []Row // that have not been taken

	page          []byte
	last, lastKey []byte // the last posting in the page, and the last key in the filter
}

// newRunWriter starts a run of the entries in [from, to), whose filter will hold at most that many keys.
func newRunWriter(from, to, keys, erased int64) *runWriter {
	// An id is never used twice, even by a store that has gone back in time, so pages can be cached for ever.
	run := &ledgerv2.Run{Id: rand.Uint64(), FromIndex: from, ToIndex: to, Erased: erased}
	return &runWriter{run: run, filter: newFilter(keys), page: protowire.AppendString(nil, "")}
}

// add takes the next posting, and ignores one that it has just had.
func (w *runWriter) add(posting []byte) {
	if bytes.Equal(posting, w.last) {
		return
	}
	before := len(w.page)
	w.page = appendPosting(w.page, posting, w.last)
	if len(w.page) > pageFill && len(w.last) > 0 {
		w.page = w.page[:before]
		bound := string(w.last)
		if len(bound) > maxBoundSize { // a database limits the size of keys, and an amount can be long
			bound = bound[:maxBoundSize] + "\xff"
		}
		w.endPage(bound)
		w.page = appendPosting(w.page, posting, nil)
	}
	w.last = append(w.last[:0], posting...)

	if key := filterKey(posting); key != nil && !bytes.Equal(key, w.lastKey) {
		w.filter.add(xxhash.Sum64(key))
		w.lastKey = append(w.lastKey[:0], key...)
		w.run.Keys++
	}
	if posting[0] == kindCharge {
		at, _ := parseCharge(string(posting))
		w.run.FirstCharge = min(cmp.Or(w.run.GetFirstCharge(), at), at)
		w.run.LastCharge = max(w.run.GetLastCharge(), at)
	}
}

func (w *runWriter) endPage(bound string) {
	w.addRow(bound, w.page)
	w.page = protowire.AppendString(make([]byte, 0, pageFill+64), bound)
}

func (w *runWriter) addRow(bound string, value []byte) {
	key := runKey(w.run) + bound
	w.rows = append(w.rows, Row{Key: key, Value: withChecksum(key, value)})
	w.run.Pages++
}

func (w *runWriter) finish() {
	w.endPage(lastBound)
	w.addRow("", protowire.AppendVarint(nil, uint64(len(w.filter))))
	n := 0
	for piece := range slices.Chunk(w.filter, filterPiece) {
		w.addRow(filterPieceKey(n), piece)
		n++
	}
}

func (w *runWriter) takeRows() Batch {
	rows := w.rows
	w.rows = nil
	return Batch{Table: Pages, Rows: rows}
}
