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

	"github.com/assent-pdp/assent/pdp/internal/api/admission"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/service"
)

// Middleware does what every JSON route must: it authenticates, bounds the body, and words errors.
type Middleware struct {
	Service *service.Service
	// Limits are the service's limits on a call.
	Limits call.Limits
	// Observe, if set, sees each exchange as it would an RPC.
	Observe grpc.UnaryServerInterceptor
	// BodyTimeout bounds the sending of a body, either way. The default is 30 seconds.
	BodyTimeout time.Duration
}

// BodyBytes is twice a call's limit, as on gRPC, so that a call a little over it is told why.
func (m Middleware) BodyBytes() int { return max(2*m.Limits.Bytes, 1<<20) }

// Exchange is one HTTP request and its answer.
type Exchange struct {
	middleware Middleware
	w          http.ResponseWriter
	r          *http.Request
	bodyRead   bool
	room       admission.Share
}

// Begin starts the clock for a request's body. Answer must follow.
func (m Middleware) Begin(w http.ResponseWriter, r *http.Request) *Exchange {
	if m.BodyTimeout == 0 {
		m.BodyTimeout = 30 * time.Second
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(m.BodyTimeout)) // not every writer has one
	return &Exchange{middleware: m, w: w, r: r}
}

// A browser adds a client certificate to any site's request, as it does a cookie.
var sameOrigin = http.NewCrossOriginProtection()

// Run calls handle with the caller in its context. Its error is a gRPC status.
func (x *Exchange) Run(method string, request any, handle grpc.UnaryHandler) (any, error) {
	authorization := x.r.Header["Authorization"]
	ctx := metadata.NewIncomingContext(x.r.Context(), metadata.MD{"authorization": authorization, "traceparent": x.r.Header["Traceparent"]})
	guarded := func(ctx context.Context, request any) (_ any, err error) {
		defer func() {
			x.room.GiveBack()
			if fault := recover(); fault != nil {
				err = fmt.Errorf("panic: %v\n%s", fault, debug.Stack())
			}
			if err != nil {
				err = x.middleware.RefusalOf(err)
			}
		}()
		var who *identity.Principal
		if len(authorization) > 0 {
			who, err = x.middleware.Service.Authenticate(ctx, strings.Join(authorization, ",")) // two headers make no one token
		} else if who, err = x.middleware.Service.AuthenticateConnection(x.r.TLS); err == nil && sameOrigin.Check(x.r) != nil {
			err = badRequest(http.StatusForbidden, "a page on another site cannot use your client certificate")
		}
		if err != nil {
			return nil, err
		}
		return handle(identity.With(ctx, who), request)
	}
	if x.middleware.Observe == nil {
		return guarded(ctx, request)
	}
	return x.middleware.Observe(ctx, request, &grpc.UnaryServerInfo{FullMethod: method}, guarded)
}

// Body reads the request's body, which must be UTF-8 and no longer than limit. It takes room until Run returns.
func (x *Exchange) Body(ctx context.Context, limit int) (_ []byte, err error) {
	if x.r.ContentLength > int64(limit) {
		return nil, tooLarge(limit)
	}
	var body bytes.Buffer
	if err := x.readUpTo(&body, admission.SmallBytes+1); err != nil {
		return nil, err
	}
	if body.Len() > admission.SmallBytes {
		expected := limit
		if x.r.ContentLength >= 0 {
			expected = int(x.r.ContentLength)
		}
		turn, err := admission.Turn(ctx, int64(expected))
		if err != nil {
			return nil, err
		}
		defer turn.GiveBack()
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
	x.room, err = admission.Admit(ctx, body.Bytes(), 0)
	return bytes.TrimPrefix(body.Bytes(), []byte("\uFEFF")), err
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

// Answer sends the JSON of a reply, or the error if there is one.
func (x *Exchange) Answer(reply []byte, err error) {
	header, code := x.w.Header(), http.StatusOK
	if err != nil {
		refusal := x.middleware.RefusalOf(err)
		reply, code = refusal.body(), refusal.HTTPStatus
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
