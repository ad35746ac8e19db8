package policies_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/pdptest"
	"github.com/assent-pdp/assent/test/process"
)

// fixture is a real server that runs one pack.
type fixture struct {
	*testing.T
	server *process.Server
	runner *client.Client
}

func serve(t *testing.T, pack string) fixture {
	server := process.Start(t, process.Config{Flags: []string{"--policies", pack}})
	return fixture{t, server, server.Client(t, "bot", pdptest.Runner)}
}

func (f fixture) verify(c *assentv1.Call, want assentv1.Decision, codes ...string) *assentv1.VerifyResponse {
	f.Helper()
	reply, err := f.runner.Policy.Verify(f.Context(), &assentv1.VerifyRequest{Call: c})
	require.NoError(f, err)
	require.Equal(f, want, reply.GetDecision(), reply.GetReasons())
	var got []string
	for _, reason := range reply.GetReasons() {
		got = append(got, reason.GetCode())
	}
	assert.Subset(f, got, codes)
	return reply
}

func (f fixture) approve(reply *assentv1.VerifyResponse, who, group string) error {
	vote := &assentv1.ApproveRequest{
		ReviewId:  reply.GetReview().GetId(),
		Digest:    reply.GetReview().GetDigest(),
		Rationale: "Fine.",
	}
	_, err := f.server.Client(f, who, pdptest.Reviewer, group).Reviews.Approve(f.Context(), vote)
	return err
}

func TestAccess_Admin_NeedsTwoOthers_AndTheSameGroups(t *testing.T) {
	f := serve(t, "access")
	grant := func(groups string) *assentv1.Call {
		return &assentv1.Call{
			RequestId: "r",
			Actor:     &assentv1.Actor{Id: "agent-a", Roles: []string{"access-agent"}},
			Tool:      "grant_role",
			Resource:  "sam",
			ArgsJson:  `{"role": "admin", "days": 1, "reason": "On call."}`,
			StateJson: `{"employment": "active", "groups": [` + groups + `]}`,
		}
	}
	first := f.verify(grant(`"engineering"`), assentv1.Decision_DECISION_NEEDS_REVIEW)
	require.ErrorContains(t, f.approve(first, "sam", "security"), "your own access")
	require.NoError(t, f.approve(first, "lee", "security"))
	f.verify(grant(`"engineering"`), assentv1.Decision_DECISION_NEEDS_REVIEW)
	require.NoError(t, f.approve(first, "kim", "security"))

	second := f.verify(grant(`"engineering", "finance"`), assentv1.Decision_DECISION_NEEDS_REVIEW, "state_changed")
	require.NoError(t, f.approve(second, "lee", "security"))
	require.NoError(t, f.approve(second, "kim", "security"))
	f.verify(grant(`"engineering", "finance"`), assentv1.Decision_DECISION_ALLOW, "approved")
}

func TestKubernetes_Approval_OutlivesAStatusUpdate_ButNotASpecChangeOrAFreeze(t *testing.T) {
	f := serve(t, "kubernetes")
	scale := func(version string, replicas int, annotations string) *assentv1.Call {
		return &assentv1.Call{
			RequestId:    "r",
			Actor:        &assentv1.Actor{Id: "agent-a", Roles: []string{"cluster-operator"}},
			Tool:         "scale_deployment",
			ArgsJson:     `{"namespace": "production", "name": "web", "replicas": 6}`,
			StateVersion: version,
			StateJson: fmt.Sprintf(
				`{"kind": "Deployment", "spec": {"replicas": %d}, "status": {"seen": %[2]q}, "metadata":
				{"namespace": "production", "name": "web", "uid": "u", "resourceVersion": %[2]q, "annotations": {%s}}}`,
				replicas,
				version,
				annotations,
			),
		}
	}
	require.NoError(t, f.approve(f.verify(scale("1", 3, ""), assentv1.Decision_DECISION_NEEDS_REVIEW), "lee", "sre"))
	require.NoError(
		t,
		f.approve(f.verify(scale("2", 4, ""), assentv1.Decision_DECISION_NEEDS_REVIEW, "state_changed"), "lee", "sre"),
	)
	f.verify(scale("3", 4, `"example.com/change-freeze": "true"`), assentv1.Decision_DECISION_DENY, "frozen")
	require.NoError(t, f.approve(f.verify(scale("4", 4, ""), assentv1.Decision_DECISION_NEEDS_REVIEW), "lee", "sre"))
	reply := f.verify(scale("5", 4, `"note": "other"`), assentv1.Decision_DECISION_ALLOW, "approved")
	assert.Equal(t, "5", reply.GetPermit().GetStateVersion())
}
