package httpapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime/debug"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/assent-pdp/assent/pdp/internal/api/admission"
	grpcapi "github.com/assent-pdp/assent/pdp/internal/api/grpc"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/service"
)

// Middleware does what every JSON route needs: it authenticates, limits the body, and formats errors.
type Middleware struct {
	Service *service.Service
	// Limits are the service's limits on a call.
	Limits call.Limits
	// Observe, if set, intercepts each request as if it were an RPC.
	Observe grpc.UnaryServerInterceptor
	// BodyTimeout limits how long a body may take to send or receive. The default is 30 seconds.
	BodyTimeout time.Duration
}

// BodyBytes is the same limit as on a gRPC message.
func (m Middleware) BodyBytes() int { return grpcapi.MessageBytes(m.Limits.Bytes) }

// Exchange is one HTTP request and its answer.
type Exchange struct {
	middleware Middleware
	w          http.ResponseWriter
	r          *http.Request
	bodyRead   bool
	call       *admission.Call // nil until it is admitted
}

// Begin starts the timeout for reading the body. The caller must then call Answer.
func (m Middleware) Begin(w http.ResponseWriter, r *http.Request) *Exchange {
	if m.BodyTimeout == 0 {
		m.BodyTimeout = 30 * time.Second
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(m.BodyTimeout)) // not all writers can
	return &Exchange{middleware: m, w: w, r: r}
}

// sameOrigin is needed because a browser sends its client certificate whichever site made the request.
var sameOrigin = http.NewCrossOriginProtection()

// Run calls handle with the caller in its context. Its error is a gRPC status.
func (x *Exchange) Run(method string, kind admission.Kind, request any, handle grpc.UnaryHandler) (any, error) {
	authorization := x.r.Header["Authorization"]
	headers := metadata.MD{"authorization": authorization, "traceparent": x.r.Header["Traceparent"]}
	ctx := metadata.NewIncomingContext(x.r.Context(), headers)
	authenticated := func(ctx context.Context, request any) (_ any, err error) {
		defer func() {
			if x.call != nil {
				x.call.ReleaseMemory()
			}
			if panicked := recover(); panicked != nil {
				err = fmt.Errorf("panic: %v\n%s", panicked, debug.Stack())
			}
			if err != nil {
				err = x.middleware.ErrorOf(err)
			}
		}()
		who, err := x.authenticate(ctx, authorization)
		if err != nil {
			return nil, err
		}
		if x.call, err = admission.ConnOf(x.r).Admit(who, kind); err != nil {
			return nil, err
		}
		return handle(identity.With(ctx, who), request)
	}
	if x.middleware.Observe == nil {
		return authenticated(ctx, request)
	}
	return x.middleware.Observe(ctx, request, &grpc.UnaryServerInfo{FullMethod: method}, authenticated)
}

func (x *Exchange) authenticate(ctx context.Context, authorization []string) (*identity.Principal, error) {
	if len(authorization) > 0 {
		// Two headers are never a valid token.
		return x.middleware.Service.Authenticate(ctx, strings.Join(authorization, ","))
	}
	who, err := x.middleware.Service.AuthenticateConnection(ctx, x.r.TLS)
	if err == nil && sameOrigin.Check(x.r) != nil {
		return nil, badRequest(http.StatusForbidden, "a page on another site cannot use your client certificate")
	}
	return who, err
}

// Body reads the request's body, which must be UTF-8 and no longer than limit. Its memory stays reserved until Run
// returns. Body then waits for the call's turn.
func (x *Exchange) Body(ctx context.Context, limit int) ([]byte, error) {
	body, err := x.read(ctx, x.call.RequestBytes(limit))
	if err != nil {
		return nil, err
	}
	return body, x.call.AwaitTurn(ctx)
}

func (x *Exchange) read(ctx context.Context, limit int) ([]byte, error) {
	if x.r.ContentLength > int64(limit) {
		return nil, tooLarge(limit)
	}
	var body bytes.Buffer
	if err := x.readUpTo(&body, min(limit, admission.SmallBytes)+1); err != nil {
		return nil, err
	}
	if body.Len() > admission.SmallBytes && body.Len() <= limit {
		expected := limit
		if x.r.ContentLength >= 0 {
			expected = int(x.r.ContentLength)
		}
		if err := x.call.AcquireReadSlot(ctx); err != nil {
			return nil, err
		}
		defer x.call.ReleaseReadSlot()
		body.Grow(min(expected, x.middleware.BodyBytes()))
		if err := x.readUpTo(&body, limit+1); err != nil {
			return nil, err
		}
	}
	if body.Len() > limit {
		return nil, tooLarge(limit)
	}
	x.bodyRead = true
	_ = http.NewResponseController(x.w).SetReadDeadline(time.Time{}) // or it would end a long poll
	if !utf8.Valid(body.Bytes()) {
		return nil, badRequest(http.StatusBadRequest, "the body is not UTF-8: save it as that, and do not compress it")
	}
	return bytes.TrimPrefix(body.Bytes(), []byte("\uFEFF")), x.call.Reserve(ctx, body.Bytes(), 0)
}

func (x *Exchange) readUpTo(body *bytes.Buffer, size int) error {
	_, err := body.ReadFrom(io.LimitReader(x.r.Body, int64(size-body.Len())))
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return badRequest(http.StatusRequestTimeout, "the body did not arrive within %s", x.middleware.BodyTimeout)
	}
	if err != nil {
		return badRequest(http.StatusBadRequest, "the body could not be read: %v", err)
	}
	return nil
}

func tooLarge(limit int) error {
	return badRequest(http.StatusRequestEntityTooLarge, "the body is over the limit of %d bytes", limit)
}

// answerMessage sends a reply as JSON. A large one first waits for room, since it is in memory until it has been read.
func (x *Exchange) answerMessage(reply proto.Message) {
	if size := proto.Size(reply); size > admission.SmallBytes {
		release, err := x.call.ReserveReply(x.r.Context(), size)
		if err != nil {
			x.Answer(nil, err)
			return
		}
		defer release()
	}
	x.Answer(Encode(reply))
}

// Answer sends the JSON of a reply, or the error if there is one.
func (x *Exchange) Answer(reply []byte, err error) {
	if x.call != nil {
		defer x.call.Done()
	}
	header, code := x.w.Header(), http.StatusOK
	if err != nil {
		failure := x.middleware.ErrorOf(err)
		reply, code = failure.body(), failure.HTTPStatus
	}
	if code == http.StatusUnauthorized {
		header.Set("WWW-Authenticate", "Bearer")
	}
	if !x.bodyRead && x.r.ContentLength != 0 && x.r.ProtoMajor == 1 {
		header.Set("Connection", "close") // or net/http would wait for the body before it answered
	}
	header.Set("Content-Type", "application/json")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	_ = http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(x.middleware.BodyTimeout))
	x.w.WriteHeader(code)
	_, _ = x.w.Write(append(reply, '\n')) // fails only if the caller has gone
}
