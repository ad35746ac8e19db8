package ledger

import (
	"bytes"
	"context"
	"slices"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

// Trace selects the entries about one request, or about all requests with one id: those whose request's key starts
// with it.
type Trace string

// TraceOfRequestID selects every request with that id.
func TraceOfRequestID(id string) Trace { return Trace(approval.RequestKeyPrefix(id, "")) }

// TraceOfReview selects a review's request.
func TraceOfReview(r *approval.Review) Trace { return Trace(r.GetRequest()) }

// TraceOfPermit selects a permit's request.
func (l *Ledger) TraceOfPermit(ctx context.Context, id string) (Trace, error) {
	var permit *ledgerv2.Permit
	err := readWithTail(ctx, l.store, func(v *view) (err error) {
		if key := permitKey(id); key != "" {
			permit, err = lookUp[ledgerv2.Permit](v, key)
		}
		return err
	})
	if err == nil && permit == nil {
		err = approval.NoSuchPermit(id)
	}
	return Trace(permit.GetRequest()), err
}

func (t Trace) has(e *Entry) bool { return bytes.HasPrefix(e.trace, []byte(t)) }

// indexes passes use the index of each of a run's entries in the trace, in any order.
func (t Trace) indexes(v *view, run *ledgerv2.Run, use func(int64)) error {
	from := string(rune(kindRequest)) + string(t)
	return v.ascend(run, from, approval.After(from), func(posting string) bool {
		if posting[recordKeySize-1] == '~' {
			use(indexIn(posting))
		}
		return true
	})
}

// ReadTrace gives the latest entries of a trace that come before an index, oldest first. It also gives the index
// before which there are more, or 0.
func (l *Ledger) ReadTrace(
	ctx context.Context, trace Trace, before int64, limit int,
) (events []*assentv1.Event, earlier int64, err error) {
	err = read(ctx, l.store, func(v *view) error {
		indexes, err := v.traceIndexes(trace, min(before, v.head.GetSize()), limit+1)
		if err != nil {
			return err
		}
		size := 0
		for _, index := range indexes {
			if len(events) == limit || size >= pageBytes {
				earlier = index + 1
				break
			}
			e, err := v.entry(index)
			if err != nil {
				return err
			}
			event, err := e.Event()
			if err != nil {
				return err
			}
			events, size = append(events, event), size+len(e.event)
		}
		return nil
	})
	slices.Reverse(events)
	return events, earlier, err
}

// traceIndexes gives at least the last limit indexes of a trace before one, newest first.
func (v *view) traceIndexes(trace Trace, before int64, limit int) (indexes []int64, _ error) {
	for e, err := range readEntries(v.ctx, v.store, Span{From: v.indexed(), To: before}) {
		if err != nil {
			return nil, err
		}
		if trace.has(e) {
			indexes = append(indexes, e.Index)
		}
	}
	for _, run := range slices.Backward(v.runs()) {
		if len(indexes) >= limit || run.GetFromIndex() >= before {
			continue
		}
		err := trace.indexes(v, run, func(index int64) {
			if index < before {
				indexes = append(indexes, index)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(indexes)
	slices.Reverse(indexes)
	return indexes, nil
}
