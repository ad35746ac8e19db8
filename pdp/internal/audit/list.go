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
	// OnOutage is called when such a wait finds the server unavailable.
	OnOutage func()
}

// Next returns the next page.
func (l *Listing) Next(ctx context.Context) (*assentv1.ListEventsResponse, error) {
	for tries := 0; ; tries++ {
		page, err := l.Server.ListEvents(ctx, l.Request)
		if err == nil {
			l.Request.StartIndex, l.Request.Wait = page.GetNextIndex(), l.Follow
			return page, nil
		}
		if !l.Request.GetWait() || status.Code(err) != codes.Unavailable {
			return nil, err
		}
		if tries == 0 {
			l.OnOutage()
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
