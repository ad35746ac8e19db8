package ledger

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	ledgerv1 "github.com/assent-pdp/assent/gen/assent/ledger/v1"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// pageBytes ends a page early, to keep it under the 4 MiB that gRPC clients take by default.
const pageBytes = 1 << 20

// Event gives what an entry says. An erased one says only its index and time.
func (e Entry) Event() (*assentv1.Event, error) {
	event, err := decode[assentv1.Event](e.Payload)
	if err == nil {
		event.Index, event.Time = e.Index, timestamppb.New(time.UnixMicro(e.Time))
	}
	return event, err
}

// Page is a part of the log.
type Page struct {
	Events []*assentv1.Event
	Next   int64 // the first index that has not been looked at
}

// maxSkipped bounds the work that one page of a filtered log may cost.
const maxSkipped = 20_000

// Events reads up to span.Limit entries that match. A nil match takes all.
func (l *Ledger) Events(ctx context.Context, span Span, match func(*assentv1.Event) bool) (Page, error) {
	wanted := span.Limit
	if match != nil {
		span.Limit += maxSkipped
	}
	page := Page{Next: max(span.From, span.To)}
	var seen, size int
	var damaged error
	err := l.store.Entries(ctx, span, func(entry Entry) bool {
		var event *assentv1.Event
		if event, damaged = entry.Event(); damaged != nil {
			return false
		}
		if match == nil || match(event) {
			page.Events, size = append(page.Events, event), size+len(entry.Payload)
		}
		if seen++; seen == span.Limit || len(page.Events) == wanted || size >= pageBytes {
			page.Next = entry.Index + 1
			return false
		}
		return true
	})
	if err != nil {
		return Page{}, unavailable(err)
	}
	return page, damaged
}

// Entry reads one stored entry, which must exist.
func (l *Ledger) Entry(ctx context.Context, index int64) (found Entry, _ error) {
	err := l.store.Entries(ctx, Span{From: index, To: index + 1, Limit: 1}, func(entry Entry) bool {
		found = entry
		return false
	})
	if err == nil && found.Hashes == nil {
		err = fmt.Errorf("entry %d is missing from the log", index)
	}
	if err != nil {
		return Entry{}, unavailable(err)
	}
	return found, nil
}

// IndexAt finds the first entry at or after a time, among the first size.
func (l *Ledger) IndexAt(ctx context.Context, at time.Time, size int64) (index int64, err error) {
	index = int64(sort.Search(int(size), func(i int) bool {
		var entry Entry
		if err == nil {
			entry, err = l.Entry(ctx, int64(i))
		}
		return !time.UnixMicro(entry.Time).Before(at)
	}))
	return index, err
}

// Trace is a place in the traces of one or more requests: for each, one more than the index of its
// latest entry that has not been read. It is empty when all have been.
type Trace []int64

// maxNamesakes bounds the requests with one id that a trace joins.
const maxNamesakes = 1000

// TraceOfRequestID starts at the end of every request with that id.
func (l *Ledger) TraceOfRequestID(ctx context.Context, id string) (Trace, error) {
	rows, err := l.store.Scan(ctx, Requests, approval.Key(id), approval.After(approval.Key(id)), maxNamesakes)
	if err != nil {
		return nil, unavailable(err)
	}
	trace := make(Trace, len(rows))
	for i, row := range rows {
		request, err := decode[ledgerv1.Request](row.Record)
		if err != nil {
			return nil, err
		}
		trace[i] = request.GetTraceEnd()
	}
	return trace, nil
}

// TraceOfPermit starts at the end of a permit's request.
func (l *Ledger) TraceOfPermit(ctx context.Context, id string) (Trace, error) {
	permit, err := read[ledgerv1.Permit](ctx, l.store, Permits, id)
	if err != nil {
		return nil, err
	}
	if permit == nil {
		return nil, approval.NoSuchPermit(id)
	}
	return l.traceOf(ctx, permit.GetRequest())
}

// TraceOfReview starts at the end of a review's request.
func (l *Ledger) TraceOfReview(ctx context.Context, r *approval.Review) (Trace, error) {
	return l.traceOf(ctx, r.GetRequest())
}

func (l *Ledger) traceOf(ctx context.Context, key []byte) (Trace, error) {
	request, err := read[ledgerv1.Request](ctx, l.store, Requests, string(key))
	return Trace{request.GetTraceEnd()}, err
}

// ReadTrace gives the latest entries of a trace, oldest first, and the place from which to read earlier ones.
func (l *Ledger) ReadTrace(ctx context.Context, trace Trace, limit int) ([]*assentv1.Event, Trace, error) {
	var events []*assentv1.Event
	for size := 0; ; {
		trace = slices.DeleteFunc(trace, func(end int64) bool { return end <= 0 })
		if len(trace) == 0 || len(events) == limit || size >= pageBytes {
			slices.Reverse(events)
			return events, trace, nil
		}
		latest := slices.Index(trace, slices.Max(trace))
		entry, err := l.Entry(ctx, trace[latest]-1)
		if err != nil {
			return nil, nil, err
		}
		event, err := entry.Event()
		if err != nil {
			return nil, nil, err
		}
		events, size, trace[latest] = append(events, event), size+len(entry.Payload), entry.TraceBefore
	}
}

// Flush returns once the entries of all commands that this server has answered are in the log.
func (l *Ledger) Flush(ctx context.Context) error {
	if !l.hasPending.Load() {
		return nil
	}
	return l.Do(ctx, Command{Lane: ForEndings, Apply: func(*Tx) error { return nil }})
}

// Entries reads a page of the entries in [from, to), as they are stored.
func (l *Ledger) Entries(ctx context.Context, from, to int64) ([]Entry, error) {
	return readEntries(ctx, l.store, from, to)
}

func readEntries(ctx context.Context, store Reader, from, to int64) (entries []Entry, _ error) {
	size := 0
	err := store.Entries(ctx, Span{From: from, To: to, Limit: 2048}, func(entry Entry) bool {
		entries, size = append(entries, entry), size+len(entry.Payload)
		return size < pageBytes
	})
	if err != nil {
		return nil, unavailable(err)
	}
	return entries, nil
}
