package audit

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// Listing reads the log's events a page at a time.
type Listing struct {
	Server assentv1.AuditServiceClient
	// Request holds the filters and the place to start. Next moves it on.
	Request *assentv1.ListEventsRequest
	// Follow makes each page after the first wait for new events, across restarts of the server.
	Follow bool
	// Warn is told of an outage, a restore, and entries that were pruned before they were read.
	Warn func(format string, args ...any)

	origins []Origin // as of the last page
	erased  int64    // the end of the pruned entries that need no warning any more
}

// Resume goes on from a cursor. A time to start from is dropped: "1h ago" is later than it was in the first run.
func (l *Listing) Resume(c *Cursor) {
	l.Request.StartIndex, l.Request.Since, l.origins = c.NextIndex, nil, c.Origins
}

// CursorAt gives the place of an index in the log that the last page came from.
func (l *Listing) CursorAt(index int64) Cursor { return Cursor{NextIndex: index, Origins: l.origins} }

// Next returns the next page.
func (l *Listing) Next(ctx context.Context) (*assentv1.ListEventsResponse, error) {
	for {
		page, err := l.fetch(ctx)
		if err != nil {
			return nil, err
		}
		origins, start := originsOf(page), l.Request.GetStartIndex()
		if l.Request.GetNewestFirst() {
			l.Request.EndIndex = page.GetNextIndex()
			return page, nil
		}
		if l.origins != nil && latest(origins) != latest(l.origins) {
			if err := l.goBack(origins); err != nil {
				return nil, err
			}
			continue
		}
		l.warnOfGaps(page, start)
		l.origins, l.Request.StartIndex, l.Request.Wait = origins, page.GetNextIndex(), l.Follow
		return page, nil
	}
}

// goBack moves to where a restored log parts from the one that was being read.
func (l *Listing) goBack(origins []Origin) error {
	index, err := l.CursorAt(l.Request.GetStartIndex()).firstUnread(origins)
	if err != nil {
		return err
	}
	l.Warn("The log has been restored, and is now %s. Going on from entry #%d.", latest(origins), index)
	l.origins, l.Request.StartIndex, l.Request.Wait, l.erased = origins, index, false, 0
	return nil
}

func (l *Listing) warnOfGaps(page *assentv1.ListEventsResponse, start int64) {
	first := max(start, l.erased)
	l.erased = max(l.erased, page.GetErasedIndex())
	if l.origins == nil { // the reader has only just come
		return
	}
	if first < l.erased {
		l.Warn("Entries #%d to #%d were pruned before they were read.", first, l.erased-1)
	}
	if start > page.GetLogSize() && !l.Request.GetWait() {
		l.Warn("The log has only %d entries, and the next to be read is #%d: its store may have lost commits.",
			page.GetLogSize(), start)
	}
}

func (l *Listing) fetch(ctx context.Context) (*assentv1.ListEventsResponse, error) {
	l.Request.Origin = latest(l.origins)
	for tries := 0; ; tries++ {
		page, err := l.Server.ListEvents(ctx, l.Request)
		code := status.Code(err)
		if !l.Follow || l.origins == nil || code != codes.Unavailable && code != codes.ResourceExhausted {
			return page, err
		}
		if tries == 0 {
			l.Warn("The server is away; waiting for it.")
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
