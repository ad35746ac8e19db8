package ledger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// A use reads only part of its grant, and a grant without its entry would be open to any reviewer.
func TestGrant_AtAUse_IsCheckedAgainstItsOwnApprovers(t *testing.T) {
	voter := approval.Reviewer{ID: "kim", Groups: []string{"dev"}}
	hour := durationpb.New(time.Hour)
	for name, c := range map[string]struct {
		voterNow approval.Reviewer
		want     string
	}{
		"still in the group":  {voter, approval.CodeGranted},
		"no longer in it":     {approval.Reviewer{ID: "kim"}, "runs_code"},
		"in it, as the actor": {approval.Reviewer{ID: "agent", Groups: voter.Groups}, "runs_code"},
		"in it, as the asker": {approval.Reviewer{ID: "dana", Groups: voter.Groups}, "runs_code"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "").start()
			verify := func(id string) (answer *approval.Answer) {
				sent := call.Call{
					Runner: call.Runner{ID: "runner"}, RequestID: id, Tool: "run", Resource: id,
					Actor: call.Actor{ID: "agent", OnBehalfOf: "dana"}, Args: call.Object{}, State: call.Object{},
				}
				p := approval.Propose(sent.HasNoSecrets(), approval.Verdict{
					PolicyVersion: version, Allowed: true, Requirements: []*assentv1.Requirement{{
						Reason: &assentv1.Reason{Code: "runs_code"}, Approvers: []string{"group:dev"}, Quorum: 1,
						ReviewTtl: hour, ApprovalTtl: hour, Grant: &assentv1.GrantOffer{Key: "build", Duration: hour},
					}},
				}, s.Now())
				p.Attempt = &approval.Attempt{}
				p.CheckGrant = func(grant *assentv1.Grant) (check approval.GrantCheck, known bool) {
					assert.Equal(t, voter, approval.VoterOf(grant.GetVotes()[0]))
					if !c.voterNow.KeepsGrant(grant) {
						check.Lost = []string{voter.ID}
					}
					return check, true
				}
				s.do(func(tx *ledger.Tx) (err error) { answer, err = tx.Decide(p); return err })
				return answer
			}
			review := verify("first").Review
			s.do(func(tx *ledger.Tx) error {
				_, err := tx.Approve(&approval.Ballot{
					ReviewID: review.GetId(), Digest: review.GetDigest(), Reviewer: voter, PolicyVersion: version,
					Grant: &assentv1.GrantTerms{},
				})
				return err
			})
			assert.Equal(t, c.want, code(verify("second")))
			require.NoError(t, s.check())
		})
	}
}
