package ledger

import (
	"cmp"
	"context"
	"slices"

	"github.com/cespare/xxhash/v2"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
)

// filter is a Bloom filter that keeps each key's bits in one cache line. It spares a new id the search of a run.
type filter []byte

const (
	lineBytes = 64
	// bitsPerKey gives about one false positive in a hundred.
	bitsPerKey = 10
	probes     = 6
	// Most runs are small, and a new id is looked for in each. So a filter has twice the bits, up to this size.
	roomyFilterBytes = 2 << 20
	// maxFilterBytes bounds memory. A larger run has more false positives.
	maxFilterBytes = 8 << 20
	// A filter is stored in pieces, because reading a row takes three times its size.
	filterPiece = 128 << 10
)

func filterBytes(keys int64) int64 {
	least := (keys*bitsPerKey/8/lineBytes + 1) * lineBytes
	return min(max(least, min(2*least, roomyFilterBytes)), maxFilterBytes)
}

func newFilter(keys int64) filter { return make(filter, filterBytes(keys)) }

func filterPieceKey(n int) string { return string([]byte{0, byte(n)}) }

func readFilter(ctx context.Context, store Reader, run *ledgerv2.Run) (filter, error) {
	value, err := readRow(ctx, store, Pages, runKey(run))
	length := int(min((&fields{b: value}).number(), maxFilterBytes))
	f := make(filter, 0, length)
	for n := 0; len(f) < length && len(value) > 0; n++ {
		value, err = readRow(ctx, store, Pages, runKey(run)+filterPieceKey(n))
		f = append(f, value...)
	}
	if len(f) != length || length < lineBytes {
		return nil, cmp.Or(err, damagedIndex("the index of entries from %d lacks its filter", run.GetFromIndex()))
	}
	return f, nil
}

// line gives a key's cache line, and nine bits for each probe in it.
func (f filter) line(hash uint64) (line []byte, bits uint64) {
	n := (hash >> 32) * uint64(len(f)/lineBytes) >> 32
	return f[n*lineBytes:][:lineBytes], hash * 0x9e3779b97f4a7c15 >> 10
}

func (f filter) add(hash uint64) {
	line, bits := f.line(hash)
	for range probes {
		line[bits>>3%lineBytes] |= 1 << (bits % 8)
		bits >>= 9
	}
}

// mayHold has no branch, so that the processor can fetch the lines of several filters at once.
func (f filter) mayHold(hash uint64) bool {
	line, bits := f.line(hash)
	all := byte(1)
	for range probes {
		all &= line[bits>>3%lineBytes] >> (bits % 8)
		bits >>= 9
	}
	return all != 0
}

type runFilter struct {
	runID uint64
	filter
}

func (f runFilter) isOf(run *ledgerv2.Run) bool { return f.runID == run.GetId() }

// runsThatMayHold gives the runs whose filters do not rule out a key, in order. It may use an empty buffer for them.
func (v *view) runsThatMayHold(key string, buffer []*ledgerv2.Run) ([]*ledgerv2.Run, error) {
	runs := v.runs()
	if !v.usesFilters {
		return runs, nil
	}
	if !slices.EqualFunc(v.filters, runs, runFilter.isOf) {
		if err := v.loadFilters(); err != nil {
			return nil, err
		}
	}
	hash := xxhash.Sum64String(key)
	for i, f := range v.filters {
		if f.mayHold(hash) {
			buffer = append(buffer, runs[i])
		}
	}
	return buffer, nil
}

// loadFilters reads the filters of new runs, and drops those of runs that have been merged.
func (v *view) loadFilters() error {
	filters := make([]runFilter, len(v.runs()))
	for i, run := range v.runs() {
		if known := slices.IndexFunc(v.filters, func(f runFilter) bool { return f.isOf(run) }); known >= 0 {
			filters[i] = v.filters[known]
		}
	}
	v.filters = filters // before any is read, so that a merged run's and its inputs' are not held together
	for i, run := range v.runs() {
		if !filters[i].isOf(run) {
			f, err := readFilter(v.ctx, v.store, run)
			if err != nil {
				return err
			}
			filters[i] = runFilter{run.GetId(), f}
		}
	}
	return nil
}

// FilterBytes is how much memory the filters of the index take. It is all that grows with the ledger.
func (l *Ledger) FilterBytes() (total int64) {
	for _, run := range l.head.Load().GetIndex().GetRuns() {
		total += filterBytes(run.GetKeys())
	}
	return total
}
