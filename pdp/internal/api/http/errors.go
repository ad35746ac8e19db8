package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"buf.build/go/protovalidate"
	"github.com/go-json-experiment/json"
	codepb "google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/assent-pdp/assent/pdp/internal/service"
)

// Error is an error in the form that an HTTP caller gets.
type Error struct {
	HTTPStatus int `json:"-"`
	// Code is the gRPC code's name, and Reason the ErrorInfo's.
	Code       string      `json:"code"`
	Reason     string      `json:"reason"`
	Message    string      `json:"message"`
	Violations []violation `json:"violations,omitempty"`

	status *status.Status
}

type violation struct {
	Field   string `json:"field"`
	Rule    string `json:"rule"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// GRPCStatus returns the same error as a gRPC status.
func (e *Error) GRPCStatus() *status.Status { return e.status }

func (e *Error) body() []byte {
	text, _ := json.Marshal(e) // cannot fail: a status holds only valid UTF-8
	return text
}

var httpStatuses = map[codes.Code]int{
	codes.InvalidArgument:    http.StatusBadRequest,
	codes.OutOfRange:         http.StatusBadRequest,
	codes.Unauthenticated:    http.StatusUnauthorized,
	codes.PermissionDenied:   http.StatusForbidden,
	codes.NotFound:           http.StatusNotFound,
	codes.FailedPrecondition: http.StatusConflict,
	codes.Aborted:            http.StatusConflict,
	codes.ResourceExhausted:  http.StatusTooManyRequests,
	codes.Canceled:           499, // nginx's status for a caller that has gone
	codes.Unimplemented:      http.StatusNotImplemented,
	codes.Unavailable:        http.StatusServiceUnavailable,
	codes.DeadlineExceeded:   http.StatusGatewayTimeout,
}

// withStatus is a bad request for which HTTP may have a better status than 400.
type withStatus struct {
	error
	httpStatus int
}

func (e withStatus) Unwrap() error { return e.error }

func badRequest(httpStatus int, format string, args ...any) error {
	return withStatus{service.BadRequest(fmt.Errorf(format, args...)), httpStatus}
}

// ErrorOf converts any error to what the caller is told.
func (m Middleware) ErrorOf(err error) *Error {
	if ready, ok := errors.AsType[*Error](err); ok {
		return ready
	}
	s, isStatus := status.FromError(err)
	if !isStatus {
		s = m.Service.StatusOf(err)
	}
	chosen, _ := errors.AsType[withStatus](err)
	e := &Error{
		HTTPStatus: cmp.Or(chosen.httpStatus, httpStatuses[s.Code()], http.StatusInternalServerError),
		Code:       codepb.Code(s.Code()).String(), Message: s.Message(), status: s,
	}
	for _, detail := range s.Details() {
		switch detail := detail.(type) {
		case *errdetails.ErrorInfo:
			e.Reason = detail.GetReason()
		case *validate.Violations:
			for _, v := range detail.GetViolations() {
				field := protovalidate.FieldPathString(v.GetField())
				e.Violations = append(e.Violations, violation{field, v.GetRuleId(), v.GetMessage()})
			}
		}
	}
	return e
}
