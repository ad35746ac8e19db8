package main

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

var (
	dryRun = checking(true)
	check  = checking(false)
)

func checking(dryRun bool) work {
	return simple(func(ctx context.Context, t *trial) error {
		sample := t.workload.pick()
		reply, err := t.server.runner.Policy.Check(ctx, &assentv1.CheckRequest{Call: sample.call(), DryRun: dryRun})
		if err != nil {
			return err
		}
		return sample.expect(sample.want, answerOf(reply))
	})
}

var askNoOp = simple(func(ctx context.Context, t *trial) error {
	sample := t.workload.pick()
	reply, err := t.server.runner.Policy.Check(ctx, &assentv1.CheckRequest{Call: sample.call()})
	if err != nil {
		return err
	}
	return sample.expect(allowed, answerOf(reply))
})

func checkBatch(dryRun bool) work {
	return simple(func(ctx context.Context, t *trial) error {
		samples, calls := make([]*sample, batchSize), make([]*assentv1.Call, batchSize)
		for i := range samples {
			samples[i] = t.workload.pick()
			calls[i] = samples[i].call()
		}
		reply, err := t.server.runner.Policy.CheckBatch(ctx, &assentv1.CheckBatchRequest{Calls: calls, DryRun: dryRun})
		if err != nil {
			return err
		}
		if got := len(reply.GetResults()); got != batchSize {
			return fmt.Errorf("wrong answer: %d results for %d calls", got, batchSize)
		}
		for i, result := range reply.GetResults() {
			if err := samples[i].expect(samples[i].want, answerOf(result)); err != nil {
				return err
			}
		}
		return nil
	})
}

// verify asks for a permit, with a signed token if there is an audience.
func verify(audience string) work {
	return simple(func(ctx context.Context, t *trial) error {
		sample := t.workload.pick()
		_, err := t.verify(ctx, sample, sample.call(), audience, sample.want)
		return err
	})
}

func (t *trial) verify(
	ctx context.Context, s *sample, c *assentv1.Call, audience string, want answer,
) (*assentv1.Permit, error) {
	attemptID := uuid.Must(uuid.NewV7()).String() // as the clients make them
	reply, err := t.server.runner.Policy.Verify(ctx,
		&assentv1.VerifyRequest{Call: c, AttemptId: attemptID, Audience: audience})
	if err != nil {
		return nil, err
	}
	if err := s.expect(want, answerOf(reply)); err != nil {
		return nil, err
	}
	permit, due := reply.GetPermit(), want.decision == allowed.decision
	if (permit.GetId() != "") != due || permit.GetReplayed() || (permit.GetToken() != "") != (due && audience != "") {
		return nil, fmt.Errorf("wrong answer to %s for audience %q: %v with permit {%v}",
			s.tool, audience, want, permit)
	}
	return permit, nil
}
