package service

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc/codes"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/identity"
)

var errDraining = newError(codes.Unavailable, "SHUTTING_DOWN", "the server is shutting down: try again")

// WaitReview waits until a review is no longer pending, and follows edits.
func (s *Service) WaitReview(
	ctx context.Context, who *identity.Principal, req *assentv1.WaitReviewRequest,
) (*assentv1.WaitReviewResponse, error) {
	if err := s.authorize(who, identity.Runner, req); err != nil {
		return nil, err
	}
	var timeout <-chan time.Time
	if req.GetTimeout() != nil {
		timeout = time.After(req.GetTimeout().AsDuration())
	}
	for id := req.GetReviewId(); ; {
		review, timedOut, err := s.readAndWait(ctx, who, id, timeout)
		switch {
		case err != nil:
			return nil, err
		case approval.WasEdited(review):
			id = review.GetNextReviewId()
		case timedOut || review.GetStatus() != approval.Pending:
			return &assentv1.WaitReviewResponse{Review: s.linked(review)}, nil
		}
	}
}

// readAndWait reads a runner's review and, if it is pending, waits until it may have changed.
func (s *Service) readAndWait(
	ctx context.Context, who *identity.Principal, id string, timeout <-chan time.Time,
) (_ *assentv1.Review, timedOut bool, _ error) {
	changed, done := s.Watch(id) // before the read, so that no change falls between them
	defer done()
	r, err := s.ledger.Review(ctx, id)
	if err != nil {
		return nil, false, err
	}
	if r.Shown.GetRunner() != who.ID {
		return nil, false, approval.NoSuchReview(id)
	}
	if r.Shown.GetStatus() != approval.Pending {
		return r.Shown, false, nil
	}
	select {
	case <-changed:
		return r.Shown, false, nil
	case <-timeout:
		return r.Shown, true, nil
	case <-ctx.Done():
		return nil, false, ctx.Err()
	case <-s.life.Done():
		return nil, false, errDraining
	}
}

// AnyReview makes Watch watch them all.
const AnyReview = ""

// Watch gives a channel that is closed when a review may have changed. Call done when finished with it.
func (s *Service) Watch(reviewID string) (changed <-chan struct{}, done func()) {
	return s.waiters.add(reviewID)
}

// Draining is closed once long polls must end.
func (s *Service) Draining() <-chan struct{} { return s.life.Done() }

// follow wakes waiters by reading the log, so that commits by other servers wake them too.
func (s *Service) follow(from int64) {
	reloadSoon := s.whenChanged(s.reloadPolicy)
	for event := range s.ledger.Follow(s.life, from) {
		activated := event.GetPolicyActivated()
		switch {
		case activated != nil && activated.GetVersion() == activated.GetPreviousVersion():
			reloadSoon()
		case activated != nil:
			s.waiters.wakeAll()
			_, _ = s.activePolicy(s.life) // so that no call waits for it to load
		case event.GetReviewId() != "" && event.GetVoteRefused() == nil:
			s.waiters.wake(event.GetReviewId(), AnyReview)
		}
	}
}

type waiters struct {
	mu       sync.Mutex
	byReview map[string]*reviewWaiters
}

type reviewWaiters struct {
	changed chan struct{}
	count   int
}

func (w *waiters) add(id string) (<-chan struct{}, func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	group := w.byReview[id]
	if group == nil {
		if w.byReview == nil {
			w.byReview = map[string]*reviewWaiters{}
		}
		group = &reviewWaiters{changed: make(chan struct{})}
		w.byReview[id] = group
	}
	group.count++
	return group.changed, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		group.count--
		if group.count == 0 && w.byReview[id] == group {
			delete(w.byReview, id)
		}
	}
}

func (w *waiters) wake(ids ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, id := range ids {
		if group := w.byReview[id]; group != nil {
			close(group.changed)
			delete(w.byReview, id)
		}
	}
}

func (w *waiters) wakeAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, group := range w.byReview {
		close(group.changed)
	}
	w.byReview = nil
}
