package grpcapi

import (
	"context"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/service"
)

func registerSignIn(server grpc.ServiceRegistrar, service *service.Service) {
	assentv1.RegisterSignInServiceServer(server, &signInServer{service: service})
}

type signInServer struct {
	assentv1.UnsafeSignInServiceServer
	service *service.Service
}

// CreateSignInLink passes on the credential itself, because a sign-in lasts only as long as its credential.
func (s *signInServer) CreateSignInLink(
	ctx context.Context, req *assentv1.CreateSignInLinkRequest,
) (*assentv1.CreateSignInLinkResponse, error) {
	authorization := strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ",")
	return s.service.CreateSignInLink(ctx, authorization, req)
}
