package routes

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/assent-pdp/assent/pdp/pdptest"
)

func (f *fixture) walkRPCs(t *testing.T) {
	conn, err := grpc.NewClient("passthrough:///"+f.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer conn.Close()
	present, absent := f.split(rpcs)
	require.ElementsMatch(t, present, listRPCs(t, conn), "the table (A) and the server (B) differ")

	for _, who := range everyone {
		for _, method := range absent {
			assert.Equal(t, codes.Unimplemented, f.call(t, conn, who, method), "%s, which is off, with %s", method, who)
		}
		for _, method := range present {
			want := []codes.Code{codes.PermissionDenied}
			if slices.Contains(rpcs[method].allows, who) {
				want = []codes.Code{codes.OK, codes.InvalidArgument} // the request is empty
			} else if who == stranger || who == forger {
				want = []codes.Code{codes.Unauthenticated}
			}
			got := f.call(t, conn, who, method)
			assert.True(t, slices.Contains(want, got), "%s with %s is %s, not one of %s", method, who, got, want)
		}
	}
}

// call sends one empty message, which any kind of RPC can take.
func (f *fixture) call(t *testing.T, conn *grpc.ClientConn, who pdptest.Role, method string) codes.Code {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if who != stranger {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+f.tokens[who])
	}
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/"+method)
	require.NoError(t, err)
	_, _ = stream.SendMsg(&emptypb.Empty{}), stream.CloseSend() // RecvMsg has their errors
	return status.Code(stream.RecvMsg(&emptypb.Empty{}))
}

func listRPCs(t *testing.T, conn *grpc.ClientConn) (methods []string) {
	stream, err := reflectionpb.NewServerReflectionClient(conn).ServerReflectionInfo(t.Context())
	require.NoError(t, err)
	ask := func(request *reflectionpb.ServerReflectionRequest) *reflectionpb.ServerReflectionResponse {
		require.NoError(t, stream.Send(request))
		reply, err := stream.Recv()
		require.NoError(t, err)
		return reply
	}
	listed := ask(
		&reflectionpb.ServerReflectionRequest{MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{}},
	)
	for _, service := range listed.GetListServicesResponse().GetService() {
		found := ask(&reflectionpb.ServerReflectionRequest{
			MessageRequest: &reflectionpb.ServerReflectionRequest_FileContainingSymbol{
				FileContainingSymbol: service.GetName(),
			},
		})
		if found.GetErrorResponse() != nil {
			methods = append(methods, unlistedIn(t, service.GetName())...)
			continue
		}
		file := &descriptorpb.FileDescriptorProto{}
		require.NoError(t, proto.Unmarshal(found.GetFileDescriptorResponse().GetFileDescriptorProto()[0], file))
		i := slices.IndexFunc(file.GetService(), func(s *descriptorpb.ServiceDescriptorProto) bool {
			return file.GetPackage()+"."+s.GetName() == service.GetName()
		})
		require.GreaterOrEqual(t, i, 0, service.GetName())
		for _, method := range file.GetService()[i].GetMethod() {
			methods = append(methods, service.GetName()+"/"+method.GetName())
		}
	}
	return methods
}

func unlistedIn(t *testing.T, service string) (methods []string) {
	for method, rpc := range rpcs {
		if rpc.unlisted && strings.HasPrefix(method, service+"/") {
			methods = append(methods, method)
		}
	}
	require.NotEmpty(t, methods, "%s is not in the table, and reflection cannot describe it", service)
	return methods
}
