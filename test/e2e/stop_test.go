package e2e

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/pdptest"
	"github.com/assent-pdp/assent/test/process"
)

func invoiceCall(requestID, tool, args string) *assentv1.Call {
	return &assentv1.Call{
		RequestId: requestID,
		Actor:     &assentv1.Actor{Id: "agent-a", Roles: []string{"support"}},
		Tool:      tool,
		Resource:  "invoice-42",
		ArgsJson:  args,
		StateJson: `{"status": "paid", "dispute_hold": false}`,
	}
}

func TestServe_SIGTERMWithWaiters_TellsThemAndExitsZero(t *testing.T) {
	s := process.Start(t, process.Config{})
	conn, err := grpc.NewClient(s.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer conn.Close()
	ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization",
		"Bearer "+s.Token(t, "support-bot", pdptest.Runner))
	check := func() *assentv1.Review {
		checked, err := assentv1.NewPolicyServiceClient(conn).
			Check(ctx, &assentv1.CheckRequest{Call: invoiceCall("req-1", "create_refund", `{"amount": 240}`)})
		require.NoError(t, err)
		return checked.GetReview()
	}
	// A stream lets the test send each wait now and read its answer later.
	review, waiters := check(), make([]grpc.ClientStream, 20)
	for i := range waiters {
		waiters[i], err = conn.NewStream(ctx, &grpc.StreamDesc{}, assentv1.PolicyService_WaitReview_FullMethodName)
		require.NoError(t, err)
		require.NoError(t, waiters[i].SendMsg(&assentv1.WaitReviewRequest{ReviewId: review.GetId()}))
	}
	check() // on the same connection, so the server has read every wait

	require.NoError(t, s.Terminate())

	// If the server had waited for them until its timeout, it would have cut the connection instead.
	for _, waiter := range waiters {
		err := waiter.RecvMsg(new(assentv1.WaitReviewResponse))
		assert.Equal(t, codes.Unavailable, status.Code(err))
		assert.ErrorContains(t, err, "the server is shutting down")
	}
}

func TestServe_SIGTERMUnderLoad_LogsEveryAnsweredCheck(t *testing.T) {
	s := process.Start(t, process.Config{})
	runner := s.Client(t, "support-bot", pdptest.Runner)
	var callers, warm sync.WaitGroup
	answered := make([][]string, 16)
	for i := range answered {
		warm.Add(1)
		callers.Go(func() {
			warmed := sync.OnceFunc(warm.Done)
			defer warmed()
			for n := 0; ; n++ {
				id := fmt.Sprintf("req-%d-%d", i, n)
				request := &assentv1.CheckRequest{Call: invoiceCall(id, "get_invoice", "{}")}
				if _, err := runner.Policy.Check(t.Context(), request); err != nil {
					assert.Equal(t, codes.Unavailable, status.Code(err), err)
					return
				}
				if answered[i] = append(answered[i], id); n == 50 {
					warmed()
				}
			}
		})
	}
	warm.Wait()

	require.NoError(t, s.Terminate())
	callers.Wait()
	require.NoError(t, s.Restart(t.Context()))

	auditor, logged := s.Client(t, "ada", pdptest.Auditor), map[string]int{}
	for page := (&assentv1.ListEventsResponse{More: true}); page.GetMore(); {
		var err error
		page, err = auditor.Audit.ListEvents(t.Context(),
			&assentv1.ListEventsRequest{StartIndex: page.GetNextIndex(), PageSize: 1000})
		require.NoError(t, err)
		for _, event := range page.GetEvents() {
			logged[event.GetRequestId()]++
		}
	}
	for _, ids := range answered {
		require.NotEmpty(t, ids)
		for _, id := range ids {
			require.Equal(t, 1, logged[id], id)
		}
	}
}

func TestServe_KilledAtEachStep_KeepsTheReviewTheVoteAndTheUse(t *testing.T) {
	s := process.Start(t, process.Config{})
	runner := caller{s.Addr, s.Token(t, "support-bot", pdptest.Runner)}
	lee := caller{s.Addr, s.Token(t, "lee", pdptest.Reviewer)}
	crash := func() {
		s.Kill()
		require.NoError(t, s.Restart(t.Context()))
	}

	review := runner.call(t, "PolicyService/Check", `{"call": %s}`, refund()).Review
	crash()
	lee.call(t, "ReviewService/Approve", `{"review_id": %q, "digest": %q, "rationale": "Fine."}`, review.ID,
		review.Digest)
	crash()
	verified := runner.call(t, "PolicyService/Verify", `{"call": %s}`, refund())
	assert.Equal(t, "DECISION_ALLOW", verified.Decision)
	assert.NotEmpty(t, verified.Permit.ID)
	crash()
	assert.Equal(t, []string{"already_used"},
		runner.call(t, "PolicyService/Verify", `{"call": %s}`, refund()).reasons())
}
