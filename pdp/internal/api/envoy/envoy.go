// Package envoy serves Envoy's external authorisation on the gRPC port. Envoy acts on the answer at once, so a
// check is a Verify. It never waits for a person.
package envoy

import (
	"cmp"
	"context"
	"net/http"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	envoyv1 "github.com/assent-pdp/assent/gen/assent/envoy/v1"
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	grpcapi "github.com/assent-pdp/assent/pdp/internal/api/grpc"
	httpapi "github.com/assent-pdp/assent/pdp/internal/api/http"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/service"
)

const serviceName = "envoy.service.auth.v3.Authorization"

// Verifier is the part of the service that issues permits.
type Verifier interface {
	Verify(context.Context, *identity.Principal, *assentv1.VerifyRequest) (*assentv1.VerifyResponse, error)
}

type handler struct {
	middleware httpapi.Middleware // for its limits and its error format
	verifier   Verifier
}

// Register adds the service to a server.
func Register(server *grpcapi.Server, middleware httpapi.Middleware, verifier Verifier) {
	h := &handler{middleware, verifier}
	info := &grpc.UnaryServerInfo{Server: h, FullMethod: "/" + serviceName + "/Check"}
	check := func(ctx context.Context, request any) (any, error) {
		if err := service.Require(identity.From(ctx), identity.Runner); err != nil {
			return nil, err
		}
		return h.check(ctx, request.(*envoyv1.CheckRequest)), nil
	}
	//nolint:revive // grpc sets the order of the parameters
	handle := func(_ any, ctx context.Context, _ func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
		return intercept(ctx, new(envoyv1.CheckRequest), info, check)
	}
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: serviceName,
		HandlerType: (*any)(nil),
		Methods:     []grpc.MethodDesc{{MethodName: "Check", Handler: handle}},
	}, h)
}

// check turns every error into a denial, since Envoy can be set to let a request pass on an error.
func (h *handler) check(ctx context.Context, request *envoyv1.CheckRequest) *envoyv1.CheckResponse {
	asked, err := translate(request.GetAttributes(), h.middleware.Limits)
	if err != nil {
		return h.refused(service.BadRequest(err))
	}
	reply, err := h.verifier.Verify(ctx, identity.From(ctx), asked)
	switch {
	case err != nil:
		return h.refused(err)
	case reply.GetPermit() != nil:
		return allowed(reply.GetPermit())
	default:
		return notAllowed(reply)
	}
}

// Deny does the same for a call that did not get as far as check.
func (h *handler) Deny(ctx context.Context, cause error) (proto.Message, error) {
	if err := service.Require(identity.From(ctx), identity.Runner); err != nil {
		return nil, err
	}
	return h.refused(cause), nil
}

// The headers that an upstream service gets.
const (
	permitIDHeader = "x-assent-permit-id"
	permitHeader   = "x-assent-permit"
)

func header(name, value string) *envoyv1.HeaderOption {
	return &envoyv1.HeaderOption{Header: &envoyv1.Header{Key: name, Value: value}}
}

// retryHeaders let a client ask Envoy's router for retries, or for the per-try timeout that sets off a hedge.
var retryHeaders = []string{
	"x-envoy-retry-on", "x-envoy-retry-grpc-on", "x-envoy-retriable-status-codes", "x-envoy-retriable-header-names",
	"x-envoy-upstream-rq-per-try-timeout-ms",
}

// allowed lets a request go upstream once. The router retries and hedges after authorisation, and so would repeat the
// request on the same permit.
func allowed(permit *assentv1.Permit) *envoyv1.CheckResponse {
	ok := &envoyv1.OkResponse{Headers: []*envoyv1.HeaderOption{header(permitIDHeader, permit.GetId())}}
	if permit.GetToken() != "" {
		ok.Headers = append(ok.Headers, header(permitHeader, permit.GetToken()))
	} else {
		ok.HeadersToRemove = []string{permitHeader} // in case the client sent one
	}
	ok.HeadersToRemove = append(ok.HeadersToRemove, retryHeaders...)
	// These two replace the client's, and outrank the route's own policies.
	ok.Headers = append(ok.Headers,
		header("x-envoy-max-retries", "0"), header("x-envoy-hedge-on-per-try-timeout", "false"))
	return &envoyv1.CheckResponse{
		Status:       &envoyv1.Status{},
		HttpResponse: &envoyv1.CheckResponse_OkResponse{OkResponse: ok},
	}
}

// denial is the body that the client gets, and so what a model reads.
type denial struct {
	Decision  string             `json:"decision"`
	Reasons   []*assentv1.Reason `json:"reasons"`
	ReviewURL string             `json:"review_url,omitzero"`
	Next      string             `json:"next,omitzero"`
}

func notAllowed(reply *assentv1.VerifyResponse) *envoyv1.CheckResponse {
	body := denial{Reasons: reply.GetReasons()}
	if reply.GetDecision() == approval.NeedsReview {
		body.Decision, body.ReviewURL = "needs_review", reply.GetReview().GetUrl()
		body.Next = "A person must approve this at review_url. Then send the same request again, " +
			"and it goes through once."
	}
	return denied(http.StatusForbidden, body)
}

func (h *handler) refused(err error) *envoyv1.CheckResponse {
	failure := h.middleware.ErrorOf(err)
	reason := &assentv1.Reason{Code: cmp.Or(failure.Reason, failure.Code), Message: failure.Message}
	return denied(failure.HTTPStatus, denial{Reasons: []*assentv1.Reason{reason}})
}

func denied(httpStatus int, body denial) *envoyv1.CheckResponse {
	body.Decision = cmp.Or(body.Decision, "deny")
	text, _ := json.Marshal(body) // it is still a denial if the body is missing
	return &envoyv1.CheckResponse{
		Status: &envoyv1.Status{Code: int32(codes.PermissionDenied)},
		HttpResponse: &envoyv1.CheckResponse_DeniedResponse{DeniedResponse: &envoyv1.DeniedResponse{
			Status:  &envoyv1.Status{Code: int32(httpStatus)},
			Headers: []*envoyv1.HeaderOption{header("content-type", "application/json")},
			Body:    string(text),
		}},
	}
}
