package authzen

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	httpapi "github.com/assent-pdp/assent/pdp/internal/api/http"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

type decision struct {
	Decision bool            `json:"decision"`
	Context  decisionContext `json:"context"`
}

type decisionContext struct {
	DryRun        bool           `json:"dry_run,omitzero"`
	NeedsReview   bool           `json:"needs_review,omitzero"`
	Reasons       []reason       `json:"reasons,omitzero"`
	Review        *review        `json:"review,omitzero"`
	Permit        jsontext.Value `json:"permit,omitzero"`
	PolicyVersion string         `json:"policy_version,omitzero"`
	Error         *failure       `json:"error,omitzero"`
}

type reason struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Field   string `json:"field,omitzero"`
}

type review struct {
	ID        string    `json:"id"`
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

type failure struct {
	Status  int    `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func contextOf(verdict assentv1.Decision, reasons []*assentv1.Reason, policyVersion string) decisionContext {
	c := decisionContext{NeedsReview: verdict == approval.NeedsReview, PolicyVersion: policyVersion}
	for _, r := range reasons {
		c.Reasons = append(c.Reasons, reason{r.GetCode(), r.GetMessage(), r.GetField()})
	}
	return c
}

func ofDryRun(reply *assentv1.CheckResponse) *decision {
	c := contextOf(reply.GetDecision(), reply.GetReasons(), reply.GetPolicyVersion())
	c.DryRun = true
	return &decision{reply.GetDecision() == approval.Allow, c}
}

func ofVerify(reply *assentv1.VerifyResponse) (_ *decision, err error) {
	c := contextOf(reply.GetDecision(), reply.GetReasons(), reply.GetPolicyVersion())
	if r := reply.GetReview(); r != nil {
		c.Review = &review{r.GetId(), r.GetUrl(), r.GetExpiresAt().AsTime()}
	}
	if reply.GetPermit() != nil {
		c.Permit, err = httpapi.Encode(reply.GetPermit())
	}
	return &decision{reply.GetPermit() != nil, c}, err
}

func ofError(err *httpapi.Error) *decision {
	return &decision{Context: decisionContext{Error: &failure{err.HTTPStatus, err.Reason, err.Message}}}
}
