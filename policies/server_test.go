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

// gate is a real server that runs one pack.
type gate struct {
	*testing.T
	server *process.Server
	runner *client.Client
}

func serve(t *testing.T, pack string) gate {
	server := process.Start(t, process.Config{Flags: []string{"--policies", pack}})
	return gate{t, server, server.Client(t, "bot", pdptest.Runner)}
}

func (g gate) verify(c *assentv1.Call, want assentv1.Decision, codes ...string) *assentv1.VerifyResponse {
	g.Helper()
	reply, err := g.runner.Policy.Verify(g.Context(), &assentv1.VerifyRequest{Call: c})
	require.NoError(g, err)
	require.Equal(g, want, reply.GetDecision(), reply.GetReasons())
	var got []string
	for _, reason := range reply.GetReasons() {
		got = append(got, reason.GetCode())
	}
	assert.Subset(g, got, codes)
	return reply
}

func (g gate) approve(reply *assentv1.VerifyResponse, who, group string) error {
	vote := &assentv1.ApproveRequest{ReviewId: reply.GetReview().GetId(), Digest: reply.GetReview().GetDigest(), Rationale: "Fine."}
	_, err := g.server.Client(g, who, pdptest.Reviewer, group).Reviews.Approve(g.Context(), vote)
	return err
}

func TestAccess_Admin_NeedsTwoOthers_AndTheSameGroups(t *testing.T) {
	g := serve(t, "access")
	grant := func(groups string) *assentv1.Call {
		return &assentv1.Call{
			RequestId: "r", Actor: &assentv1.Actor{Id: "agent-a", Roles: []string{"access-agent"}}, Tool: "grant_role", Resource: "sam",
			ArgsJson:  `{"role": "admin", "days": 1, "reason": "On call."}`,
			StateJson: `{"employment": "active", "groups": [` + groups + `]}`,
		}
	}
	first := g.verify(grant(`"engineering"`), assentv1.Decision_DECISION_NEEDS_REVIEW)
	require.ErrorContains(t, g.approve(first, "sam", "security"), "your own access")
	require.NoError(t, g.approve(first, "lee", "security"))
	g.verify(grant(`"engineering"`), assentv1.Decision_DECISION_NEEDS_REVIEW)
	require.NoError(t, g.approve(first, "kim", "security"))

	second := g.verify(grant(`"engineering", "finance"`), assentv1.Decision_DECISION_NEEDS_REVIEW, "state_changed")
	require.NoError(t, g.approve(second, "lee", "security"))
	require.NoError(t, g.approve(second, "kim", "security"))
	g.verify(grant(`"engineering", "finance"`), assentv1.Decision_DECISION_ALLOW, "approved")
}

func TestKubernetes_Approval_OutlivesAStatusUpdate_ButNotASpecChangeOrAFreeze(t *testing.T) {
	g := serve(t, "kubernetes")
	scale := func(version string, replicas int, annotations string) *assentv1.Call {
		return &assentv1.Call{
			RequestId: "r", Actor: &assentv1.Actor{Id: "agent-a", Roles: []string{"cluster-operator"}}, Tool: "scale_deployment",
			ArgsJson: `{"namespace": "production", "name": "web", "replicas": 6}`, StateVersion: version,
			StateJson: fmt.Sprintf(`{"kind": "Deployment", "spec": {"replicas": %d}, "status": {"seen": %[2]q}, "metadata":
				{"namespace": "production", "name": "web", "uid": "u", "resourceVersion": %[2]q, "annotations": {%s}}}`, replicas, version, annotations),
		}
	}
	require.NoError(t, g.approve(g.verify(scale("1", 3, ""), assentv1.Decision_DECISION_NEEDS_REVIEW), "lee", "sre"))
	require.NoError(t, g.approve(g.verify(scale("2", 4, ""), assentv1.Decision_DECISION_NEEDS_REVIEW, "state_changed"), "lee", "sre"))
	g.verify(scale("3", 4, `"example.com/change-freeze": "true"`), assentv1.Decision_DECISION_DENY, "frozen")
	require.NoError(t, g.approve(g.verify(scale("4", 4, ""), assentv1.Decision_DECISION_NEEDS_REVIEW), "lee", "sre"))
	reply := g.verify(scale("5", 4, `"note": "other"`), assentv1.Decision_DECISION_ALLOW, "approved")
	assert.Equal(t, "5", reply.GetPermit().GetStateVersion())
}
