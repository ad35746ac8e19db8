package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// reviewCycle is a reviewed call's whole life: Check, Approve, Verify and Report.
var reviewCycle = simple(func(ctx context.Context, t *trial) error {
	sample := t.workload.pick()
	c := sample.call()
	review, err := t.openReview(ctx, sample, c)
	if err != nil {
		return err
	}
	if err := t.approve(ctx, review); err != nil {
		return err
	}
	permit, err := t.verify(ctx, sample, c, "", approved)
	if err != nil {
		return err
	}
	const outcome = assentv1.Outcome_OUTCOME_SUCCEEDED
	reply, err := t.server.runner.Policy.Report(ctx,
		&assentv1.ReportRequest{PermitId: permit.GetId(), Outcome: outcome})
	if err == nil && reply.GetPermit().GetOutcome() != outcome {
		err = fmt.Errorf("wrong answer to a report of success: %v", reply)
	}
	return err
})

func (t *trial) openReview(ctx context.Context, s *sample, c *assentv1.Call) (*assentv1.Review, error) {
	reply, err := t.server.runner.Policy.Check(ctx, &assentv1.CheckRequest{Call: c})
	if err != nil {
		return nil, err
	}
	return reply.GetReview(), s.expect(s.want, answerOf(reply))
}

func (t *trial) approve(ctx context.Context, review *assentv1.Review) error {
	reply, err := t.server.reviewer.Reviews.Approve(ctx, &assentv1.ApproveRequest{
		ReviewId: review.GetId(), Digest: review.GetDigest(), Rationale: "The customer was charged twice.",
	})
	return cmp.Or(err, expectApproved(reply.GetReview()))
}

func expectApproved(review *assentv1.Review) error {
	if review.GetStatus() != assentv1.ReviewStatus_REVIEW_STATUS_APPROVED {
		return fmt.Errorf("wrong answer: an approved review is %v", review.GetStatus())
	}
	return nil
}

// waiter is a runner in WaitReview.
type waiter struct {
	review  *assentv1.Review
	woken   chan error
	wokenAt time.Time // set before woken is sent to
}

// wake measures the time from sending a vote until its waiter hears of it, with this many waiting. Each operation
// adds a waiter and wakes the oldest, so the rate and the CPU cover both.
func wake(waiting int) work {
	return func(life context.Context, t *trial) (operation, error) {
		queue := make(chan *waiter, waiting+1)
		join := func(ctx context.Context) (time.Duration, error) {
			sample := t.workload.pick()
			review, err := t.openReview(ctx, sample, sample.call())
			if err != nil {
				return 0, err
			}
			w := &waiter{review: review, woken: make(chan error, 1)}
			go func() {
				reply, err := t.server.runner.Policy.WaitReview(life,
					&assentv1.WaitReviewRequest{ReviewId: review.GetId()})
				w.wokenAt = time.Now()
				w.woken <- cmp.Or(err, expectApproved(reply.GetReview()))
			}()
			queue <- w
			return 0, nil
		}
		return func(ctx context.Context) (time.Duration, error) {
			oldest, began := <-queue, time.Now()
			if err := t.approve(ctx, oldest.review); err != nil {
				return 0, err
			}
			if err := <-oldest.woken; err != nil {
				return 0, err
			}
			_, err := join(ctx)
			return oldest.wokenAt.Sub(began), err
		}, repeat(life, join, manyCallers, waiting)
	}
}

// withUnwatched opens so many more reviews first, for which nobody waits.
func withUnwatched(reviews int, then work) work {
	return func(ctx context.Context, t *trial) (operation, error) {
		open := func(ctx context.Context) (time.Duration, error) {
			sample := t.workload.pick()
			_, err := t.openReview(ctx, sample, sample.call())
			return 0, err
		}
		if err := repeat(ctx, open, manyCallers, reviews); err != nil {
			return nil, err
		}
		return then(ctx, t)
	}
}

// largeReview has one call, of nearly 1 MB, which needs review.
func largeReview() *workload {
	return newWorkload(nil, 1, func(r *rand.Rand) sample {
		s := largeRefund(r)
		s.state["memo"] = strings.Repeat("x", 1_000_000)
		return s
	})
}

// wakeAll measures the time from sending a vote until all of so many waiters on that one review have it.
func wakeAll(waiting int) work {
	return func(_ context.Context, t *trial) (operation, error) {
		return func(ctx context.Context) (time.Duration, error) {
			sample := t.workload.pick()
			review, err := t.openReview(ctx, sample, sample.call())
			if err != nil {
				return 0, err
			}
			var waiters errgroup.Group
			for range waiting {
				waiters.Go(func() error {
					reply, err := t.server.runner.Policy.WaitReview(
						ctx, &assentv1.WaitReviewRequest{ReviewId: review.GetId()})
					return cmp.Or(err, expectApproved(reply.GetReview()))
				})
			}
			// One more, which times out, gives the others time to arrive.
			last := &assentv1.WaitReviewRequest{ReviewId: review.GetId(), Timeout: durationpb.New(time.Second / 2)}
			if _, err := t.server.runner.Policy.WaitReview(ctx, last); err != nil {
				return 0, err
			}
			began := time.Now()
			if err := t.approve(ctx, review); err != nil {
				return 0, err
			}
			err = waiters.Wait()
			return time.Since(began), err
		}, nil
	}
}
