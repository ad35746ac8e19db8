package client

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	firstPause   = 25 * time.Millisecond
	longestPause = 2 * time.Second
	// tryTimeout is short enough that a permit whose reply was lost can be fetched again before it expires.
	tryTimeout = 10 * time.Second
)

// backOff paces the tries of one RPC.
type backOff struct {
	giveUp time.Time // zero is never
	pause  time.Duration
}

func (c *Client) newBackOff() *backOff {
	return &backOff{giveUp: time.Now().Add(c.patience)}
}

// after pauses and returns nil if the RPC that failed with err should be sent again.
func (b *backOff) after(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	worthRetrying := transient(err) || ErrorReason(err) == "OVERLOADED"
	if !worthRetrying || !b.giveUp.IsZero() && time.Now().After(b.giveUp) {
		return err
	}
	b.pause = min(max(2*b.pause, firstPause), longestPause)
	select {
	case <-time.After(b.pause/2 + rand.N(b.pause/2)):
		return nil
	case <-ctx.Done():
		return fmt.Errorf("%w, after: %w", ctx.Err(), err)
	}
}

// transient reports whether the server is away or its reply was lost.
func transient(err error) bool {
	code := status.Code(err)
	return code == codes.Unavailable || code == codes.DeadlineExceeded
}
