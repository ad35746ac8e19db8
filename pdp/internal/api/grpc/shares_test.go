package grpcapi_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/types/known/emptypb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

const verifyMethod = assentv1.PolicyService_Verify_FullMethodName

// neverTimesOut keeps stalled calls open for the whole test.
func neverTimesOut(config *pdptest.Config) {
	config.BodyTimeout, config.Admission.Wait = time.Hour, time.Hour
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, 5*time.Millisecond)
}

// openSilent opens calls that send no message. The channel gets the error of each when it ends.
func openSilent(ctx context.Context, t *testing.T, conn *grpc.ClientConn, method string, n int) <-chan error {
	ended := make(chan error, n)
	for range n {
		stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, method)
		require.NoError(t, err)
		go func() { ended <- stream.RecvMsg(&emptypb.Empty{}) }()
	}
	return ended
}

func withMemo(id string, amount, bytes int) *assentv1.Call {
	c := pdptest.Refund(id, amount)
	c.StateJson = `{"status": "paid", "dispute_hold": false, "memo": "` + strings.Repeat("x", bytes) + `"}`
	return c
}

func TestShares_RunnerThatSendsNothing_HoldsUpNoOther_NorItsOwnReports(t *testing.T) {
	s := pdptest.Start(t, neverTimesOut)
	other, conn := s.Runner("other"), s.Conn(s.Token("stalled", identity.Runner))
	stalled := assentv1.NewPolicyServiceClient(conn)
	before, err := stalled.Verify(t.Context(), &assentv1.VerifyRequest{Call: pdptest.Refund("before", 1)})
	require.NoError(t, err)

	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	ended := openSilent(ctx, t, conn, verifyMethod, 1536)
	for range 1536 - 1024 {
		requireStatus(t, <-ended, codes.ResourceExhausted, "you are at the limit of")
	}

	for _, bytes := range []int{0, 40 << 10, 1_000_000} {
		reply, err := other.Verify(t.Context(), &assentv1.VerifyRequest{Call: withMemo("", 1, bytes)})
		require.NoError(t, err)
		assert.NotNil(t, reply.GetPermit())
	}
	_, err = stalled.Report(t.Context(),
		&assentv1.ReportRequest{PermitId: before.GetPermit().GetId(), Outcome: assentv1.Outcome_OUTCOME_SUCCEEDED})
	require.NoError(t, err)

	leave()
	eventually(t, func() bool { return s.Admission.Usage().Calls == 0 })
	_, err = stalled.Verify(t.Context(), &assentv1.VerifyRequest{Call: pdptest.Refund("after", 1)})
	require.NoError(t, err)
}

func TestShares_MessageThatNeverComes_EndsTheCall(t *testing.T) {
	s := pdptest.Start(t, func(config *pdptest.Config) { config.BodyTimeout = 30 * time.Millisecond })
	for method, token := range map[string]string{
		verifyMethod: s.Token("bot", identity.Runner),
		assentv1.AdminService_ActivatePolicy_FullMethodName:         s.Token("ops", identity.Admin),
		healthpb.Health_Check_FullMethodName:                        "",
		healthpb.Health_Watch_FullMethodName:                        "",
		"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo": "",
	} {
		requireStatus(t, <-openSilent(t.Context(), t, s.Conn(token), method, 1), codes.DeadlineExceeded,
			"did not arrive")
	}
	eventually(t, func() bool { return s.Admission.Usage().Calls == 0 })
}

type unknownCompressor struct{}

func (unknownCompressor) Type() string { return "unknown" }

func (unknownCompressor) Do(io.Writer, []byte) error { return nil }

func TestShares_CallsThatGRPCDropsAfterAdmission_GiveTheirRoomBack(t *testing.T) {
	s := pdptest.Start(t)
	conn, err := grpc.NewClient("passthrough:///"+s.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithCompressor(unknownCompressor{})) //nolint:staticcheck // the newer way would tell the server of it too
	require.NoError(t, err)
	defer conn.Close()
	err = conn.Invoke(t.Context(), verifyMethod, &emptypb.Empty{}, &emptypb.Empty{})
	requireStatus(t, err, codes.Unimplemented, "Decompressor is not installed")
	eventually(t, func() bool { return s.Admission.Usage().Calls == 0 })
}

func TestShares_AnonymousFlood_FailsNoProbeAndNoRunner(t *testing.T) {
	s := pdptest.Start(t, neverTimesOut, func(config *pdptest.Config) { config.Admission.AnonymousConnections = 32 })
	runner := s.Runner("bot")
	check := func() {
		_, err := runner.Check(t.Context(), &assentv1.CheckRequest{Call: pdptest.Refund("", 1), DryRun: true})
		require.NoError(t, err)
	}
	check()
	for range 100 {
		silent, err := net.Dial("tcp", s.Addr)
		require.NoError(t, err)
		t.Cleanup(func() { _ = silent.Close() })
	}
	for range 16 {
		openSilent(t.Context(), t, s.Conn(""), healthpb.Health_Check_FullMethodName, 64)
	}
	eventually(t, func() bool { return s.Admission.Usage().Refusals["anonymous_calls"] == 16*64-128 })

	reply, err := healthpb.NewHealthClient(s.Conn("")).Check(t.Context(), &healthpb.HealthCheckRequest{})
	require.NoError(t, err)
	assert.Equal(t, healthpb.HealthCheckResponse_SERVING, reply.GetStatus())
	check()
	_, err = s.Runner("new").Check(t.Context(), &assentv1.CheckRequest{Call: pdptest.Refund("", 1), DryRun: true})
	require.NoError(t, err)
	assert.LessOrEqual(t, s.Admission.Usage().Connections, 32+2)
}

func TestShares_LoneRunnerWith256Callers_IsNeverRefused(t *testing.T) {
	runner := pdptest.Start(t, neverTimesOut).Runner("bot")
	var callers errgroup.Group
	callers.SetLimit(256)
	for range 2000 {
		callers.Go(func() error {
			c := pdptest.Refund("", 1)
			c.Tool, c.ArgsJson = "get_invoice", ""
			_, err := runner.Verify(t.Context(), &assentv1.VerifyRequest{Call: c})
			return err
		})
	}
	require.NoError(t, callers.Wait())
}

func TestShares_Waiters_AllWake_AndOneMoreIsRefused(t *testing.T) {
	for name, size := range map[string]struct{ waiters, bytes int }{
		"10,000 on a small review":               {10_000, 0},
		"more replies than one runner may queue": {40, 1_000_000},
	} {
		t.Run(name, func(t *testing.T) {
			s := pdptest.Start(t, neverTimesOut,
				func(config *pdptest.Config) { config.Admission.Waiters = size.waiters })
			runner := s.Runner("bot")
			opened, err := runner.Check(t.Context(), &assentv1.CheckRequest{Call: withMemo("req-1", 240, size.bytes)})
			require.NoError(t, err)
			review := opened.GetReview()
			request := &assentv1.WaitReviewRequest{ReviewId: review.GetId()}
			var waiters errgroup.Group
			for range size.waiters {
				waiters.Go(func() error {
					reply, err := runner.WaitReview(t.Context(), request)
					if status := reply.GetReview().GetStatus(); err == nil && status != approval.Approved {
						return fmt.Errorf("the review is %s", status)
					}
					return err
				})
			}
			eventually(t, func() bool { return s.Admission.Usage().Waiters == size.waiters })
			_, err = runner.WaitReview(t.Context(), request)
			requireStatus(t, err, codes.ResourceExhausted, "--max-waiters")

			_, err = s.Reviewer("lee").Approve(t.Context(),
				&assentv1.ApproveRequest{ReviewId: review.GetId(), Digest: review.GetDigest(), Rationale: "Owed."})
			require.NoError(t, err)
			require.NoError(t, waiters.Wait())
		})
	}
}
