package client_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
)

const verify = assentv1.PolicyService_Verify_FullMethodName

func TestRun_PermitLostOnTheWay_IsFetchedAgain(t *testing.T) {
	f := start(t, losingFirstReply(verify, func() {}))

	result, err := f.run(refund("40"))

	require.NoError(t, err)
	assert.True(t, result.Permit.GetReplayed())
	assert.Len(t, f.permits, 1)
	assert.EqualValues(t, 2, f.reads.Load())
	f.requireReports(succeeded)
}

func TestRun_PermitLostAndStateMoved_GivesItBackAndDecidesAfresh(t *testing.T) {
	var f *fixture
	f = start(t, losingFirstReply(verify, func() { f.hold = true }))

	result, err := f.run(refund("40"))

	require.NoError(t, err)
	assert.Contains(t, result.Permit.GetPreconditionsJson(), `"state.dispute_hold":true`)
	assert.Len(t, f.permits, 1)
	f.requireReports(notExecuted, succeeded)
}

func TestRun_PermitLostAndCallerGone_GivesItBack(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	f := start(t, losingFirstReply(verify, cancel))

	_, err := f.client.Run(ctx, refund("40"), f.read, f.returning())

	assert.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, f.permits)
	f.requireReports(notExecuted)
}

func TestRun_ReplyLost_NeverFreesAnotherRunnersPermit(t *testing.T) {
	f := start(t, losingFirstReply(verify, func() {}))
	theirs, err := f.dial(client.Options{}).Verify(t.Context(), refund("40"), f.read)
	require.NoError(t, err)

	_, err = f.run(refund("40"))

	var denied *client.DeniedError
	require.ErrorAs(t, err, &denied)
	assert.Equal(t, theirs.GetId(), denied.UsedPermit.GetId())
	f.requireReports()
}

func TestRun_ReportsReplyLost_IsNoError(t *testing.T) {
	f := start(t, losingFirstReply(assentv1.PolicyService_Report_FullMethodName, func() {}))

	result, err := f.run(refund("40"))

	require.NoError(t, err)
	assert.NoError(t, result.ReportErr)
	f.requireReports(succeeded)
}

// slowReplies has the first few replies to Verify take a minute, by a clock that starts an hour behind the server's.
func slowReplies(n int) client.Options {
	now := time.Now().Add(-time.Hour)
	delay := func(
		ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker,
		options ...grpc.CallOption,
	) error {
		if method == assentv1.PolicyService_Verify_FullMethodName && n > 0 {
			n, now = n-1, now.Add(time.Minute)
		}
		return invoke(ctx, method, request, reply, conn, options...)
	}
	return client.Options{
		Now:  func() time.Time { return now },
		GRPC: []grpc.DialOption{grpc.WithUnaryInterceptor(delay)},
	}
}

func TestRun_PermitExpiredOnArrival_IsNotUsed(t *testing.T) {
	f := start(t, slowReplies(1))

	_, err := f.run(refund("40"))

	require.NoError(t, err)
	assert.Len(t, f.permits, 1)
	f.requireReports(notExecuted, succeeded)
}

func TestRun_EveryPermitTooLate_SaysSo(t *testing.T) {
	f := start(t, slowReplies(5))

	_, err := f.run(refund("40"))

	assert.ErrorContains(t, err, "5 permits came too late to use")
	assert.Empty(t, f.permits)
}

func TestRun_ClockAheadOfTheReviewsDeadline_UsesTheOneApproval(t *testing.T) {
	ahead := time.Now().Add(48 * time.Hour)
	f := start(t, client.Options{Now: func() time.Time { return ahead }})
	reviews := 0

	_, err := f.run(refund("240"), client.OnReview(func(review *assentv1.Review) {
		reviews++
		_, err := f.server.Reviewer("lee").Approve(t.Context(),
			&assentv1.ApproveRequest{ReviewId: review.GetId(), Digest: review.GetDigest(), Rationale: "Owed."})
		assert.NoError(t, err)
	}))

	require.NoError(t, err)
	assert.Equal(t, 1, reviews)
	assert.WithinRange(t, f.permits[0].Deadline, ahead, ahead.Add(30*time.Second))
	f.requireReports(succeeded)
}

func TestRun_ServerRestartsDuringTheWait_GoesOn(t *testing.T) {
	f := start(t, client.Options{})
	opened, done := make(chan *assentv1.Review, 1), make(chan error, 1)
	away := make(chan struct{})
	go func() {
		_, err := f.run(refund("240"), client.OnReview(func(review *assentv1.Review) { opened <- review; <-away }))
		done <- err
	}()
	review := <-opened

	require.NoError(t, f.server.Close())
	close(away)
	f.server.Restart()
	f.approve(review)

	require.NoError(t, <-done)
	assert.Len(t, f.permits, 1)
}

func TestRun_ServerAway_RunsNothing(t *testing.T) {
	f := start(t, client.Options{Patience: 50 * time.Millisecond})
	require.NoError(t, f.server.Close())

	_, err := f.run(refund("40"))

	assert.Equal(t, codes.Unavailable, status.Code(err))
	assert.ErrorContains(t, err, "did not run (request req-1)")
	assert.Empty(t, f.permits)
}

func TestRun_ServerAwayAfterTheEffect_StillSucceeds(t *testing.T) {
	f := start(t, client.Options{Patience: 50 * time.Millisecond})

	result, err := f.client.Run(t.Context(), refund("40"), f.read,
		func(context.Context, *client.Permit) error { return f.server.Close() })

	require.NoError(t, err)
	assert.Error(t, result.ReportErr)
}
