package grpcapi_test

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding/gzip"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func asRunner(t *testing.T) (context.Context, *grpc.ClientConn) {
	s := pdptest.Start(t)
	token, err := identity.AddToken(s.Config.DataDir, "till", []identity.Role{identity.Runner}, nil)
	require.NoError(t, err)
	conn, err := grpc.NewClient("passthrough:///"+s.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token), conn
}

func requireStatus(t *testing.T, err error, code codes.Code, says string) {
	t.Helper()
	require.Equal(t, code, status.Code(err), err)
	require.ErrorContains(t, err, says)
}

func TestRead_BrokenMessages_AreRefusedAndGiveTheirRoomBack(t *testing.T) {
	ctx, conn := asRunner(t)
	c := pdptest.Refund("req-1", 1)
	c.Note = strings.Repeat("x", 16<<10)
	encoded, err := proto.Marshal(&assentv1.CheckRequest{Call: c})
	require.NoError(t, err)
	broken := &emptypb.Empty{}
	broken.ProtoReflect().SetUnknown(bytes.Replace(encoded, []byte("xxx"), []byte("x\xffx"), 1)) // not UTF-8

	for range 200 * runtime.GOMAXPROCS(0) { // more than the pools hold
		err := conn.Invoke(ctx, assentv1.PolicyService_Check_FullMethodName, broken, &emptypb.Empty{})
		requireStatus(t, err, codes.InvalidArgument, "cannot be read")
		_, err = assentv1.NewPolicyServiceClient(conn).Check(ctx, &assentv1.CheckRequest{Call: c, DryRun: true})
		require.NoError(t, err)
	}
}

func TestRead_NoMessageOrACompressedOne_SaysSo(t *testing.T) {
	ctx, conn := asRunner(t)
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true},
		assentv1.PolicyService_Check_FullMethodName)
	require.NoError(t, err)
	require.NoError(t, stream.CloseSend())
	requireStatus(t, stream.RecvMsg(&emptypb.Empty{}), codes.InvalidArgument, "no request message")

	_, err = assentv1.NewPolicyServiceClient(conn).
		Check(ctx, &assentv1.CheckRequest{Call: pdptest.Refund("req-1", 1)}, grpc.UseCompressor(gzip.Name))
	requireStatus(t, err, codes.Unimplemented, "turn compression off")
}

func TestRead_AFullBatchOfStructsAndTheDeepestCall_AreDecided(t *testing.T) {
	ctx, conn := asRunner(t)
	wide, deep := map[string]any{}, map[string]any{}
	for i := range 20 {
		wide[fmt.Sprint("key", i)] = i
	}
	for range 63 {
		deep = map[string]any{"a": deep}
	}
	batch := &assentv1.CheckBatchRequest{DryRun: true}
	for i := range 1000 {
		c, state := pdptest.Refund("", 1), wide
		if i == 0 {
			state = deep
		}
		var err error
		c.StateJson = ""
		c.State, err = structpb.NewStruct(state)
		require.NoError(t, err)
		batch.Calls = append(batch.Calls, c)
	}
	reply, err := assentv1.NewPolicyServiceClient(conn).CheckBatch(ctx, batch)
	require.NoError(t, err)
	require.Len(t, reply.GetResults(), 1000)
}

func TestRead_SixtyFourSizeableCallsAtOnce_AreAllDecided(t *testing.T) {
	ctx, conn := asRunner(t)
	c := pdptest.Refund("", 1)
	c.StateJson = `{"status": "paid", "dispute_hold": false, "lines": [` + strings.Repeat("1,", 15_000) + `1]}`
	var callers errgroup.Group
	for range 64 {
		callers.Go(func() error {
			_, err := assentv1.NewPolicyServiceClient(conn).Verify(ctx, &assentv1.VerifyRequest{Call: c})
			return err
		})
	}
	require.NoError(t, callers.Wait())
}

func TestEntrance_StreamsWithNoCredential_AreBounded_AndProbesStillPass(t *testing.T) {
	_, conn := asRunner(t)
	health := healthpb.NewHealthClient(conn)
	var err error
	for opened := 0; err == nil; opened++ {
		require.Less(t, opened, 1000)
		var watch healthpb.Health_WatchClient
		if watch, err = health.Watch(t.Context(), &healthpb.HealthCheckRequest{}); err == nil {
			_, err = watch.Recv()
		}
	}
	requireStatus(t, err, codes.ResourceExhausted, "overloaded")
	_, err = health.Check(t.Context(), &healthpb.HealthCheckRequest{})
	require.NoError(t, err)
}

func TestRead_AStructTableNearTheCallLimit_IsDecided(t *testing.T) {
	ctx, conn := asRunner(t)
	row := map[string]any{"sku": "sku-00000001", "quantity": 2, "price": 1999}
	c := pdptest.Refund("", 1)
	var err error
	c.StateJson = ""
	c.State, err = structpb.NewStruct(map[string]any{"rows": slices.Repeat([]any{row}, 14_000)})
	require.NoError(t, err)
	_, err = assentv1.NewPolicyServiceClient(conn).Check(ctx, &assentv1.CheckRequest{Call: c, DryRun: true})
	require.NoError(t, err)
}
