package service_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

const grantRules = `
allow := true
review contains object.union(data.entry, {"code": "runs_code", "message": input.resource, "grant": offer}) if {
	input.tool != "read"
}
offer := object.union(data.offer, {"key": input.args.key})
review contains {"code": "large", "approvers": ["user:sam"]} if input.args.n > 100
deny contains {"code": "banned"} if input.args.n < 0
ineligible contains "Their own." if input.resource == input.reviewer.id
editable contains "args.n"
budgets contains {"code": "cap", "key": "all", "amount": abs(input.args.n), "max": 1000, "window": "1h",
	"over": "review"}`

const grantSchema = `"*": {args: {required: [key, "n"], properties: {key: {type: string}, "n": {type: number}}}}`

func grantPolicy(entry, offer string) map[string][]byte {
	files := pdptest.Rego(grantRules, grantSchema)
	files["data.yaml"] = fmt.Appendf(nil, "entry: {%s}\noffer: {for: 1h, %s}\n", entry, offer)
	return files
}

func startWithOffer(t *testing.T, entry, offer string) *gate {
	g := start(t)
	g.Push(grantPolicy(entry, offer))
	return g
}

// build is a call whose entry offers a grant. n is what makes it differ from the last.
func build(n int, changes ...func(*assentv1.Call)) *assentv1.Call {
	c := &assentv1.Call{
		Actor: &assentv1.Actor{Id: "agent-a", OnBehalfOf: "dana"}, Tool: "run", Session: "s",
		Resource: fmt.Sprint("build ", n), ArgsJson: fmt.Sprintf(`{"key": "npm run build", "n": %d}`, n),
	}
	for _, change := range changes {
		change(c)
	}
	return c
}

func (g *gate) askGrant(
	who assentv1.ReviewServiceClient, r *assentv1.Review, terms *assentv1.GrantTerms,
) (*assentv1.Review, error) {
	resp, err := who.Approve(g.t.Context(),
		&assentv1.ApproveRequest{ReviewId: r.GetId(), Digest: r.GetDigest(), Rationale: "Fine.", Grant: terms})
	return resp.GetReview(), err
}

// granted has lee approve a call and take up its offer, and gives the grant's id.
func (g *gate) granted(c *assentv1.Call, terms *assentv1.GrantTerms) string {
	g.t.Helper()
	r, err := g.askGrant(g.lee, g.open(c), terms)
	require.NoError(g.t, err)
	require.Len(g.t, r.GetGrantIds(), 1)
	return r.GetGrantIds()[0]
}

func (g *gate) grants(who assentv1.ReviewServiceClient) (grants []*assentv1.Grant) {
	g.t.Helper()
	for req := (&assentv1.ListGrantsRequest{PageSize: 30}); ; {
		resp, err := who.ListGrants(g.t.Context(), req)
		require.NoError(g.t, err)
		if grants = append(grants, resp.GetGrants()...); resp.GetNextPageToken() == "" {
			return grants
		}
		req.PageToken = resp.GetNextPageToken()
	}
}

var whole = &assentv1.GrantTerms{}

func TestGrant_CoversOnlyCallsLikeThisOne(t *testing.T) {
	g := startWithOffer(t, "", "tools: [watch]")
	g.granted(build(0), whole)
	g = g.afterRestart()
	expect(t, g.verify(build(0)), allow, "approved")
	expect(t, g.verify(build(1)), allow, "granted")
	expect(t, g.check(build(2, func(c *assentv1.Call) { c.Tool = "watch" })), allow, "granted")
	for name, change := range map[string]func(*assentv1.Call){
		"key":        func(c *assentv1.Call) { c.ArgsJson = `{"key": "npm publish", "n": 1}` },
		"tool":       func(c *assentv1.Call) { c.Tool = "deploy" },
		"session":    func(c *assentv1.Call) { c.Session, c.Resource = "t", "a" },
		"no session": func(c *assentv1.Call) { c.Session, c.Resource = "", "b" },
		"actor":      func(c *assentv1.Call) { c.Actor.Id = "agent-b" },
		"requester":  func(c *assentv1.Call) { c.Actor.OnBehalfOf = "kim" },
		"ineligible": func(c *assentv1.Call) { c.Resource = "lee" },
	} {
		assert.Equal(t, needsReview, g.verify(build(3, change)).GetDecision(), name)
	}
	expect(t, g.verify(build(-1)), deny, "banned")
	assert.EqualValues(t, 1, g.grants(g.lee)[0].GetUses(), "neither the approved call nor a check is a use")
	g.runner = g.Runner("other")
	expect(t, g.verify(build(4)), needsReview, "runs_code")
}

func TestGrant_ForTheActor_CoversAnySession(t *testing.T) {
	g := startWithOffer(t, "", "scope: actor")
	g.granted(build(0), whole)
	expect(t, g.verify(build(1, func(c *assentv1.Call) { c.Session = "t" })), allow, "granted")
}

func TestGrant_OtherEntries_AreStillPutToPeople(t *testing.T) {
	g := startWithOffer(t, "", "")
	sam := g.Reviewer("sam")
	id := g.granted(build(0), whole)
	large := g.open(build(200))
	require.Len(t, large.GetRequirements(), 1)
	g.mustVote(sam, large)
	resp := g.verify(build(200))
	expect(t, resp, allow, "approved", "granted")
	assert.Equal(t, []string{id}, resp.GetPermit().GetGrantIds())

	expect(t, g.check(build(900)), needsReview, "large", "cap")
	g.mustVote(sam, g.open(build(300)))
	_, err := g.lee.RevokeGrant(t.Context(), &assentv1.RevokeGrantRequest{GrantId: id})
	require.NoError(t, err)
	expect(t, g.verify(build(300)), needsReview, "large", "runs_code", "requirements_changed")
}

func TestGrant_DoesNotLiftARejection(t *testing.T) {
	g := startWithOffer(t, "", "")
	g.reject(g.open(build(1)))
	g.granted(build(0), whole)
	expect(t, g.verify(build(1)), deny, "rejected")
}

func TestGrant_NeedsTheWholeQuorum_AndTakesTheNarrowestTerms(t *testing.T) {
	g := startWithOffer(t, "quorum: 2", "uses: 50")
	sam := g.Reviewer("sam")
	r := g.open(build(0))
	for _, wider := range []*assentv1.GrantTerms{{Uses: 51}, {Duration: durationpb.New(61 * time.Minute)}} {
		_, err := g.askGrant(g.lee, r, wider)
		refused(t, err, codes.FailedPrecondition, "GRANT_NOT_OFFERED")
	}
	_, err := g.askGrant(g.lee, r, whole)
	require.NoError(t, err)
	assert.Empty(t, g.mustVote(sam, r).GetGrantIds())

	r = g.open(build(1))
	_, err = g.askGrant(g.lee, r, &assentv1.GrantTerms{Uses: 3})
	require.NoError(t, err)
	_, err = g.askGrant(sam, r, &assentv1.GrantTerms{Uses: 7, Duration: durationpb.New(time.Minute)})
	require.NoError(t, err)
	grant := g.grants(sam)[0]
	assert.EqualValues(t, 3, grant.GetMaxUses())
	assert.Equal(t, time.Minute, grant.GetExpiresAt().AsTime().Sub(grant.GetCreatedAt().AsTime()))
}

func TestGrant_IsNotMadeByAnEdit(t *testing.T) {
	g := startWithOffer(t, "quorum: 2", "")
	r := g.open(build(0, func(c *assentv1.Call) { c.RequestId = "r" }))
	const args = `{"key": "npm run build", "n": 1}`
	_, err := g.lee.Approve(t.Context(), &assentv1.ApproveRequest{
		ReviewId: r.GetId(), Digest: r.GetDigest(), Rationale: "So.", ArgsJson: args, Grant: whole,
	})
	refused(t, err, codes.FailedPrecondition, "GRANT_NOT_OFFERED")
	edited, err := g.edit(g.lee, r, args)
	require.NoError(t, err)
	_, err = g.askGrant(g.Reviewer("sam"), edited, whole)
	refused(t, err, codes.FailedPrecondition, "GRANT_NOT_OFFERED")
}

func TestGrant_Ends(t *testing.T) {
	revoke := func(who func(*gate) assentv1.ReviewServiceClient) func(*gate, string) *gate {
		return func(g *gate, id string) *gate {
			_, err := who(g).RevokeGrant(g.t.Context(), &assentv1.RevokeGrantRequest{GrantId: id})
			require.NoError(g.t, err)
			return g
		}
	}
	for name, c := range map[string]struct {
		code string
		end  func(g *gate, id string) *gate
	}{
		"by time": {"grant_expired", func(g *gate, _ string) *gate { g.Advance(time.Hour); return g }},
		"by time, though the clock was set back": {"grant_expired", func(g *gate, _ string) *gate {
			g.Advance(-24 * time.Hour)
			g.check(build(1))
			g.Advance(time.Hour)
			return g
		}},
		"by uses that had no effect": {"grant_used_up", func(g *gate, _ string) *gate {
			require.NoError(g.t, g.report(g.verify(build(2)).GetPermit(), notExecuted))
			return g
		}},
		"by another approver": {"grant_revoked", revoke(func(g *gate) assentv1.ReviewServiceClient {
			return g.Reviewer("sam", "dev")
		})},
		"by an admin": {"grant_revoked", revoke(func(g *gate) assentv1.ReviewServiceClient {
			return assentv1.NewReviewServiceClient(g.Conn(g.Token("admin", pdptest.Admin)))
		})},
		"by a restore": {"ledger_restored", func(g *gate, _ string) *gate { return g.restored() }},
		"by a change of Rego, even if undone": {"policy_changed", func(g *gate, _ string) *gate {
			files := grantPolicy(`approvers: ["group:dev"]`, "uses: 2")
			files["more.rego"] = []byte("package assent\ndeny contains \"No.\" if input.resource == \"x\"")
			g.Push(files)
			g.Push(grantPolicy(`approvers: ["group:dev"]`, "uses: 2"))
			return g
		}},
		"when its voter is removed": {"requirements_changed", func(g *gate, _ string) *gate {
			g.RemovePrincipal("kim")
			g.Restart()
			return connect(g.t, g.Server)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			g := startWithOffer(t, `approvers: ["group:dev"]`, "uses: 2")
			r, err := g.askGrant(g.Reviewer("kim", "dev"), g.open(build(0)), whole)
			require.NoError(t, err)
			id := r.GetGrantIds()[0]
			assert.Empty(t, g.grants(g.lee))
			_, err = g.lee.RevokeGrant(t.Context(), &assentv1.RevokeGrantRequest{GrantId: id})
			refused(t, err, codes.PermissionDenied, "NOT_AN_APPROVER")
			expect(t, g.verify(build(1)), allow, "granted")

			g = c.end(g, id)
			expect(t, g.verify(build(3)), needsReview, "runs_code")
			var endings []string
			for _, event := range g.events(&assentv1.ListEventsRequest{Session: "s"}) {
				if ended := event.GetGrantEnded(); ended != nil {
					endings = append(endings, ended.GetEnding().GetReasons()[0].GetCode())
				}
			}
			assert.Equal(t, []string{c.code}, endings)
		})
	}
}

// A use reads only part of a grant, and a use can end it.
func TestGrant_EndedByACall_IsKeptWhole(t *testing.T) {
	for name, wait := range map[string]time.Duration{"its last use": 0, "too late": time.Hour} {
		t.Run(name, func(t *testing.T) {
			g := startWithOffer(t, "", "uses: 1, tools: [watch]")
			id := g.granted(build(0), whole)
			want := g.grants(g.lee)[0]
			g.Advance(wait)
			g.verify(build(1))

			g = g.afterRestart()
			resp, err := g.lee.RevokeGrant(t.Context(), &assentv1.RevokeGrantRequest{GrantId: id})
			require.NoError(t, err)
			got := resp.GetGrant()
			assert.Empty(t, got.GetEnding().GetBy(), "it had ended already")
			got.Ending, got.Uses = nil, 0
			assert.True(t, proto.Equal(want, got), "want %v, not %v", want, got)
		})
	}
}

func TestGrant_OutlivesAChangeOfData_WhileItsEntryIsTheSame(t *testing.T) {
	g := startWithOffer(t, "", "")
	g.granted(build(0), whole)
	files := grantPolicy("", "")
	files["hr.yaml"] = []byte("titles: {dana: Director}")
	g.Push(files)
	expect(t, g.verify(build(1)), allow, "granted")
	g.Push(grantPolicy("", "uses: 500"))
	expect(t, g.verify(build(2)), needsReview, "runs_code")
}

func TestGrant_RacingOnTwoReplicas_YieldsOnlyItsUses(t *testing.T) {
	a := startWithOffer(t, "", "uses: 7")
	replicas := []*gate{a, connect(t, a.Another())}
	a.granted(build(0), whole)
	var (
		wg      sync.WaitGroup
		permits sync.Map
	)
	for i := range 40 {
		wg.Go(func() {
			resp, err := replicas[i%2].runner.Verify(t.Context(), &assentv1.VerifyRequest{Call: build(i + 1)})
			if assert.NoError(t, err) && resp.GetPermit() != nil {
				permits.Store(i, true)
			}
		})
	}
	wg.Wait()
	count := 0
	for range permits.Range {
		count++
	}
	assert.Equal(t, 7, count)
}

func TestGrant_LastUse_CanBeFetchedAgain(t *testing.T) {
	g := startWithOffer(t, "", "uses: 1")
	g.granted(build(0), whole)
	req := &assentv1.VerifyRequest{Call: build(1), AttemptId: "a", Audience: "ci"}
	first, err := g.runner.Verify(t.Context(), req)
	require.NoError(t, err)
	again, err := g.runner.Verify(t.Context(), req)
	require.NoError(t, err)
	expect(t, again, allow, "granted")
	assert.Equal(t, first.GetPermit().GetToken(), again.GetPermit().GetToken())

	grants := claimsOf(t, first.GetPermit()).Grants
	assert.Equal(t, first.GetPermit().GetGrantIds(), []string{grants[0].ID})
	assert.Equal(t, "lee", grants[0].Approvers[0].ID)
}

func TestGrant_WakesThePendingReviewsThatItHasUsesFor(t *testing.T) {
	g := startWithOffer(t, "", "uses: 2")
	own := g.open(build(0, func(c *assentv1.Call) { c.Resource = "lee" }))
	large := g.open(build(200))
	waiting := []*assentv1.Review{g.open(build(1)), g.open(build(2)), g.open(build(3))}
	woken := g.wait(waiting[0])
	g.granted(build(4), whole)
	ended, err := woken()
	require.NoError(t, err)
	assert.Equal(t, "granted", ended.GetEnding().GetReasons()[0].GetCode())
	assert.Equal(t, approval.Superseded, g.reread(waiting[1]).GetStatus())
	for _, r := range []*assentv1.Review{own, large, waiting[2]} {
		assert.Equal(t, approval.Pending, g.reread(r).GetStatus())
	}
	expect(t, g.verify(build(1)), allow, "granted")
}

func TestGrants_Many_ArePagedAndOutliveAPrune(t *testing.T) {
	g := startWithOffer(t, "", "uses: 2")
	in := func(i int) func(*assentv1.Call) {
		return func(c *assentv1.Call) {
			c.Session, c.ArgsJson = fmt.Sprint(i), fmt.Sprintf(`{"key": "command-%d.", "n": 1}`, i)
		}
	}
	for i := range 70 {
		g.granted(build(0, in(i)), whole)
		g.verify(build(0, in(i)))
		g.verify(build(1, in(i)))
	}
	g.verify(build(2, in(0)))
	g.Advance(time.Second)
	g.pruneAll()
	g.requireUndamaged()
	g = g.afterRestart()
	assert.Len(t, g.grants(g.lee), 69)
	assert.NotContains(t, string(g.Stored()), "command-0.")
	expect(t, g.verify(build(2, in(1))), allow, "granted")
	expect(t, g.verify(build(3, in(1))), needsReview, "runs_code")

	g.Advance(time.Hour)
	for range 2 {
		require.NoError(t, g.Ledger.Sweep(t.Context()))
	}
	rows, err := g.openStore(g.Config.DataDir, g.Config.Database).Grants(t.Context(), ledger.Listing{}, 100)
	require.NoError(t, err)
	assert.Empty(t, rows)
}

func TestGrant_ItsVoter_CannotAlsoAnswerASeparateEntry(t *testing.T) {
	const rules = `
allow := true
offer := {"key": "k", "for": "1h"}
review contains {"code": "first", "separate": %t, "grant": offer} if input.args.n != 1
review contains {"code": "second", "separate": %t, "grant": offer} if input.args.n > 0`
	for _, separate := range []string{"first", "second"} {
		t.Run(separate, func(t *testing.T) {
			g := startWith(t, fmt.Sprintf(rules, separate == "first", separate == "second"), grantSchema)
			sam := g.Reviewer("sam")
			g.granted(build(0), whole)
			g.mustVote(sam, g.open(build(2)))
			expect(t, g.verify(build(2)), allow, "approved", "granted")

			g.mustVote(g.lee, g.open(build(3)))
			resp := g.verify(build(3))
			require.Equal(t, needsReview, resp.GetDecision(), "lee alone is not two people")
			g.mustVote(sam, g.mustVote(g.lee, resp.GetReview()))
			expect(t, g.verify(build(3)), allow, "approved")

			g.granted(build(1), whole)
			expect(t, g.verify(build(4)), needsReview, "second")
		})
	}
}
