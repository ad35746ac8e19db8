package client

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/status"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/visible"
)

// An effect says what came of it by returning one of these, wrapped if it has more to say:
//
//	fmt.Errorf("%w: billing answered 412", client.ErrConflict)
//
// The text of such an error goes into the log. That of any other does not, as it may hold a secret.
var (
	// ErrConflict says that the receiver refused the conditional write. Run asks for a fresh decision.
	ErrConflict = errors.New("the resource changed before the write")
	// ErrNotExecuted says that the write did not land and no longer can. The request is free to run again.
	ErrNotExecuted = errors.New("the effect did not run")
	// ErrUnknown says that the write may have landed. The request stays spent.
	ErrUnknown = errors.New("the effect may or may not have happened")
	// ErrFailed says that the effect ran and went wrong. The request stays spent.
	ErrFailed = errors.New("the effect failed")
)

// DeniedError says that the call must not run. Its text is written for the model that proposed it.
type DeniedError struct {
	RequestID string
	Tool      string
	Reasons   []*assentv1.Reason
	// Review is the one that the answer rests on, if any.
	Review *assentv1.Review
	// UsedPermit is, with already_used, the permit that the request has had.
	UsedPermit *assentv1.UsedPermit
}

// Has reports whether a reason has this code.
func (e *DeniedError) Has(code string) bool {
	return slices.ContainsFunc(e.Reasons, func(reason *assentv1.Reason) bool { return reason.GetCode() == code })
}

func (e *DeniedError) Error() string {
	advice := "Do not repeat it as it is: correct it if the reasons allow, or tell the user"
	switch {
	case e.UsedPermit != nil:
		advice = "An earlier attempt had the permit, so do not send it again as a new request"
	case e.Has("rejected"), e.Has("cancelled"):
		advice = "That is final: do not try another way, and tell the user"
	case e.Has("review_expired") && e.Review.GetStatus() == assentv1.ReviewStatus_REVIEW_STATUS_EXPIRED:
		advice = "Nobody answered in time: tell the user, and send it again only if they still want it"
	}
	return visible.String(fmt.Sprintf("%s was denied and did not run: %s. %s.", e.Tool, explain(e.Reasons), advice))
}

// NeedsReviewError says that the wait for reviewers ended before they answered. To resume, from any
// process, send the same call with this RequestID.
type NeedsReviewError struct {
	RequestID string
	Tool      string
	Reasons   []*assentv1.Reason
	Review    *assentv1.Review

	cause error
}

func (e *NeedsReviewError) Error() string {
	where := "review " + e.Review.GetId()
	if url := e.Review.GetUrl(); url != "" {
		where += " (" + url + ")"
	}
	return visible.String(fmt.Sprintf("%s has not run, as it needs a person's approval: %s. "+
		"Tell the user that %s is waiting, and send the same call once it is approved.",
		e.Tool, explain(e.Reasons), where))
}

// Unwrap gives the context's error, if that is what ended the wait.
func (e *NeedsReviewError) Unwrap() error { return e.cause }

// EffectError says that a call had its permit and did not succeed.
type EffectError struct {
	Result
	Err error
}

func (e *EffectError) Error() string {
	if e.Outcome == assentv1.Outcome_OUTCOME_UNKNOWN && !errors.Is(e.Err, ErrUnknown) {
		return fmt.Sprintf("%v: %v", ErrUnknown, e.Err)
	}
	return e.Err.Error()
}

// Is looks for target in the effect's own error.
func (e *EffectError) Is(target error) bool { return errors.Is(e.Err, target) }

// As looks in the effect's own error too, but never finds a *DeniedError or a *NeedsReviewError there. Those would
// come from a call that the effect made, and would wrongly imply that nothing was written.
func (e *EffectError) As(target any) bool {
	switch target.(type) {
	case **DeniedError, **NeedsReviewError:
		return false
	}
	return errors.As(e.Err, target)
}

// ErrorReason gives the reason that the server attached to a gRPC error, such as "WRONG_ROLE".
// It is empty for an error that did not come from Assent.
func ErrorReason(err error) string {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return info.GetReason()
		}
	}
	return ""
}

func explain(reasons []*assentv1.Reason) string {
	parts := make([]string, len(reasons))
	for i, reason := range reasons {
		label := reason.GetCode()
		if field := reason.GetField(); field != "" {
			label += ", " + field
		}
		parts[i] = strings.TrimSpace(fmt.Sprintf("%s (%s)", strings.TrimSuffix(reason.GetMessage(), "."), label))
	}
	return strings.Join(parts, "; ")
}
