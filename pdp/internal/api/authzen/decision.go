package authzen

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	httpapi "github.com/assent-pdp/assent/pdp/internal/api/http"
	"github.com/assent-pdp/assent/pdp/internal/approval"
)

type decision struct {
	Decision bool    `json:"decision"`
	Context  grounds `json:"context"`
}

type grounds struct {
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

func groundsOf(verdict assentv1.Decision, reasons []*assentv1.Reason, policyVersion string) grounds {
	g := grounds{NeedsReview: verdict == approval.NeedsReview, PolicyVersion: policyVersion}
	for _, r := range reasons {
		g.Reasons = append(g.Reasons, reason{r.GetCode(), r.GetMessage(), r.GetField()})
	}
	return g
}

func ofDryRun(reply *assentv1.CheckResponse) *decision {
	g := groundsOf(reply.GetDecision(), reply.GetReasons(), reply.GetPolicyVersion())
	g.DryRun = true
	return &decision{reply.GetDecision() == approval.Allow, g}
}

func ofVerify(reply *assentv1.VerifyResponse) (_ *decision, err error) {
	g := groundsOf(reply.GetDecision(), reply.GetReasons(), reply.GetPolicyVersion())
	if r := reply.GetReview(); r != nil {
		g.Review = &review{r.GetId(), r.GetUrl(), r.GetExpiresAt().AsTime()}
	}
	if reply.GetPermit() != nil {
		g.Permit, err = httpapi.Encode(reply.GetPermit())
	}
	return &decision{reply.GetPermit() != nil, g}, err
}

func ofRefusal(refusal *httpapi.Refusal) *decision {
	return &decision{Context: grounds{Error: &failure{refusal.HTTPStatus, refusal.Reason, refusal.Message}}}
}
