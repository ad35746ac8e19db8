package client_test

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

// fixture is a real server, a client of it, and an invoice whose effects are counted.
type fixture struct {
	*testing.T
	server *pdptest.Server
	client *client.Client

	hold    bool
	reads   atomic.Int32
	permits []*client.Permit
}

func start(t *testing.T, options client.Options) *fixture {
	t.Parallel()
	f := &fixture{T: t, server: pdptest.Start(t)}
	f.client = f.dial(options)
	return f
}

func (f *fixture) dial(options client.Options) *client.Client {
	options.Token = f.server.Token("bot", identity.Runner)
	c, err := client.Dial(f.server.Addr, options)
	require.NoError(f, err)
	f.Cleanup(func() { _ = c.Close() })
	return c
}

func refund(amount string) client.Call {
	return client.Call{
		RequestID: "req-1",
		Actor:     client.Actor{ID: "agent-a", Roles: []string{"support"}},
		Tool:      "create_refund",
		Resource:  "invoice-42",
		Args:      map[string]any{"amount": json.Number(amount)},
	}
}

func (f *fixture) read(context.Context) (client.State, error) {
	f.reads.Add(1)
	return client.State{Facts: map[string]any{"status": "paid", "dispute_hold": f.hold}, Version: "etag-1"}, nil
}

// returning gives an effect that returns these errors in turn, and then succeeds.
func (f *fixture) returning(errs ...error) client.Effect {
	return func(_ context.Context, permit *client.Permit) (err error) {
		f.permits = append(f.permits, permit)
		if len(errs) > 0 {
			err, errs = errs[0], errs[1:]
		}
		return err
	}
}

func (f *fixture) run(call client.Call, options ...client.Option) (*client.Result, error) {
	return f.client.Run(f.Context(), call, f.read, f.returning(), options...)
}

func (f *fixture) vote(review *assentv1.Review, argsJSON string) {
	_, err := f.server.Reviewer("lee").Approve(f.Context(), &assentv1.ApproveRequest{
		ReviewId: review.GetId(), Digest: review.GetDigest(), Rationale: "Fine.", ArgsJson: argsJSON,
	})
	require.NoError(f, err)
}

func (f *fixture) approve(review *assentv1.Review) { f.vote(review, "") }

// reports gives what the log says that the runner reported.
func (f *fixture) reports() (outcomes []assentv1.Outcome, details string) {
	log, err := f.server.Auditor().ListEvents(f.Context(), &assentv1.ListEventsRequest{})
	require.NoError(f, err)
	for _, event := range log.GetEvents() {
		if report := event.GetReported(); report != nil {
			outcomes, details = append(outcomes, report.GetOutcome()), details+report.GetDetail()
		}
	}
	return outcomes, details
}

func (f *fixture) requireReports(want ...assentv1.Outcome) {
	f.Helper()
	outcomes, _ := f.reports()
	require.Equal(f, want, outcomes)
}

// losingFirstReply lets the server carry out the first call of a method, and then drops its reply.
func losingFirstReply(method string, then func()) client.Options {
	var lost atomic.Bool
	return client.Options{GRPC: []grpc.DialOption{
		grpc.WithUnaryInterceptor(func(
			ctx context.Context, called string, request, reply any,
			conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
		) error {
			err := invoke(ctx, called, request, reply, conn, options...)
			if called != method || lost.Swap(true) {
				return err
			}
			then()
			return status.Error(codes.Unavailable, "connection reset")
		}),
	}}
}

const (
	succeeded   = assentv1.Outcome_OUTCOME_SUCCEEDED
	failed      = assentv1.Outcome_OUTCOME_FAILED
	notExecuted = assentv1.Outcome_OUTCOME_NOT_EXECUTED
	conflict    = assentv1.Outcome_OUTCOME_CONFLICT
	unknown     = assentv1.Outcome_OUTCOME_UNKNOWN
)
