package policy

import (
	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/call"
)

// unloadedMessage is how IsUnloaded knows these denials in a log, so it must not change.
const unloadedMessage = "the active policy does not load, so every call is denied: an admin must push a policy"

// Unloaded answers a call in place of a policy that does not load. It drops the args and the state, since nothing says
// which of their values are secret.
func Unloaded(c *call.Call) (call.Masked, approval.Verdict) {
	faults := []*assentv1.Reason{policyError(unloadedMessage)}
	return c.WithMasks(call.Object{}, call.Object{}), approval.Verdict{Faults: faults}
}

// IsUnloaded reports whether Unloaded gave a reason.
func IsUnloaded(reason *assentv1.Reason) bool {
	return reason.GetCode() == approval.CodePolicyError && reason.GetMessage() == unloadedMessage
}
