package service_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/atomicfile"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/keyring"
	"github.com/assent-pdp/assent/pdp/internal/present"
	"github.com/assent-pdp/assent/pdp/internal/rootkey"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/pdptest"
	"github.com/assent-pdp/assent/pdp/permit"
)

// replica starts a server on the same ledger, in a data folder of its own that has copies of this one's files.
func (g *gate) replica(options ...func(*server.Config)) *gate {
	g.t.Helper()
	g.Admin() // so that the copy has that token too
	dir := g.t.TempDir()
	for _, name := range []string{rootkey.FileName, keyring.FileName, identity.FileName} {
		require.NoError(g.t, os.WriteFile(filepath.Join(dir, name), []byte(g.file(name)), 0o600))
	}
	if g.Config.Database == "" {
		require.NoError(g.t,
			os.Symlink(filepath.Join(g.Config.DataDir, pdptest.LedgerFile), filepath.Join(dir, pdptest.LedgerFile)))
	}
	return connect(g.t, g.Another(append(options, func(c *server.Config) { c.DataDir = dir })...))
}

func (g *gate) file(name string) string {
	text, err := os.ReadFile(filepath.Join(g.Config.DataDir, name))
	require.NoError(g.t, err)
	return string(text)
}

func (g *gate) putFile(name, text string) {
	require.NoError(g.t, atomicfile.Replace(filepath.Join(g.Config.DataDir, name), []byte(text), 0o600))
}

// recorded makes a change to the files, and waits until the ledger has it.
func (g *gate) recorded(change func()) {
	g.t.Helper()
	revision := func() int64 {
		head, err := g.Ledger.Head(g.t.Context())
		require.NoError(g.t, err)
		return head.GetAccessRevision()
	}
	*g = *g.restarted(func() {}) // a start records whatever the watcher has yet to
	before := revision()
	change()
	g.eventually(func() bool { return revision() > before })
}

func (g *gate) restarted(meanwhile func()) *gate {
	require.NoError(g.t, g.Close())
	meanwhile()
	g.Restart()
	return connect(g.t, g.Server)
}

func (g *gate) knows(id string) bool {
	_, known := g.Directory.Lookup(id)
	return known
}

func TestRemoval_OnOneReplica_StopsVotesAndPermitsOnStaleOnes(t *testing.T) {
	a := start(t)
	b, c := a.replica(), a.replica()
	pending := a.open(refund("pending", 240))
	a.approved(refund("approved", 250))
	lee, err := b.Service.Authenticate(t.Context(), "Bearer "+a.Token("lee", identity.Reviewer))
	require.NoError(t, err)

	a.recorded(func() { a.RemovePrincipal("lee") })

	_, err = b.Service.Reject(t.Context(), lee, &assentv1.RejectRequest{ReviewId: pending.GetId(), Rationale: "No."})
	refused(t, b.Service.StatusOf(err).Err(), codes.Unauthenticated, "BAD_CREDENTIAL")
	assert.Equal(t, needsReview, c.verify(refund("approved", 250)).GetDecision())

	b = b.restarted(func() {})
	_, err = b.vote(b.lee, pending)
	refused(t, err, codes.Unauthenticated, "BAD_CREDENTIAL")
	assert.Contains(t, b.health().GetPrincipalsError(), "has been removed, and the removal holds: lee.")
	assert.Empty(t, a.health().GetPrincipalsError())
}

func TestRemoval_OfATokenOrAGroup_HoldsOnAStaleReplicaAndLeavesTheRest(t *testing.T) {
	a := start(t)
	first := a.Token("kim", identity.Reviewer, "finance", "legal")
	second, err := identity.AddToken(a.Config.DataDir, "kim", nil, nil)
	require.NoError(t, err)
	b := a.replica()

	a.recorded(
		func() { require.NoError(t, identity.RemoveToken(a.Config.DataDir, "kim", identity.HashOf(first).ID())) },
	)
	a.recorded(func() { a.putFile(identity.FileName, strings.Replace(a.file(identity.FileName), "finance, ", "", 1)) })

	b.eventually(func() bool {
		kim, known := b.Directory.Authenticate(second)
		return known && slices.Equal(kim.Groups, []string{"legal"})
	})
	_, known := b.Directory.Authenticate(first)
	assert.False(t, known)
	assert.NotContains(t, b.health().String(), identity.HashOf(first).ID())

	b.recorded(func() { _, err = identity.AddToken(b.Config.DataDir, "kim", nil, nil) })
	require.NoError(t, err)
	kim, _ := b.restarted(func() {}).Directory.Lookup("kim")
	assert.Equal(t, []string{"legal"}, kim.Groups, "a new token does not bring back a group")
}

func TestStaleFile_LacksANewerPrincipal_DoesNotRemoveThem(t *testing.T) {
	a := start(t)
	b := a.replica()
	a.recorded(func() { a.Token("kim", identity.Reviewer) })

	b.recorded(func() { b.RemovePrincipal("lee") }) // an edit of the stale file
	b.replica()                                     // a new folder with that file
	b.replica().restarted(func() {}).putFile(identity.FileName, "")

	a = a.restarted(func() {})
	assert.True(t, a.knows("kim"))
	assert.False(t, a.knows("lee"))
}

func TestRemoval_OldFilePutOnAStoppedReplica_Holds(t *testing.T) {
	a := start(t)
	a.replica()
	old := a.file(identity.FileName)
	a.recorded(func() { a.RemovePrincipal("lee") })
	assert.False(t, a.restarted(func() { a.putFile(identity.FileName, old) }).knows("lee"))
}

func TestRemoval_LaggingReplicaSeesTheAdditionLate_Holds(t *testing.T) {
	a := start(t)
	b := a.replica()
	a.recorded(func() { a.Token("kim", identity.Reviewer) })
	withKim := a.file(identity.FileName)
	a.recorded(func() { a.RemovePrincipal("kim") })

	b.putFile(identity.FileName, withKim)
	b.eventually(func() bool { return b.Directory.Overruled() != nil })
	_, err := b.Service.Authenticate(t.Context(), "Bearer "+a.Token("kim", identity.Reviewer))
	require.Error(t, err)
	assert.False(t, a.restarted(func() {}).knows("kim"))
}

func TestRemoval_NewTokenOrASeenEdit_GivesBackOnPurpose(t *testing.T) {
	a := start(t)
	b := a.replica()
	old := a.file(identity.FileName)
	a.recorded(func() { a.RemovePrincipal("lee") })
	a.recorded(func() { a.putFile(identity.FileName, old) })
	assert.Equal(t, approval.Approved, b.restarted(func() {}).approved(refund("r", 240)).GetStatus())

	a.recorded(func() { a.RemovePrincipal("lee") })
	token, err := identity.AddToken(b.Config.DataDir, "lee", nil, nil)
	require.NoError(t, err)
	b = b.restarted(func() {})
	_, err = b.Service.Authenticate(t.Context(), "Bearer "+token)
	require.NoError(t, err)
	_, err = b.Service.Authenticate(t.Context(), "Bearer "+a.Token("lee", identity.Reviewer))
	require.Error(t, err, "the old token stays removed")
}

func TestRemoval_OneServer_FollowsItsFileRunningOrStopped(t *testing.T) {
	g := start(t)
	old := g.file(identity.FileName)
	g = g.restarted(func() { g.RemovePrincipal("lee") })
	assert.False(t, g.knows("lee"))
	g = g.restarted(func() { g.putFile(identity.FileName, old) })
	assert.True(t, g.knows("lee"))

	g.recorded(func() { g.RemovePrincipal("lee") })
	token, err := identity.AddToken(g.Config.DataDir, "lee", []identity.Role{identity.Reviewer}, nil)
	require.NoError(t, err)
	g.mustVote(assentv1.NewReviewServiceClient(g.Conn(token)), g.open(refund("r", 240)))
}

func TestPermitKeys_RevokedOnOneReplica_NoOtherSignsWithOrPublishesThem(t *testing.T) {
	a := start(t)
	b := a.replica()
	first := a.file(keyring.FileName)
	var rotated, fresh string
	var err error
	a.recorded(func() { rotated, err = keyring.Rotate(a.Config.DataDir, time.Now()) })
	require.NoError(t, err)
	require.NoError(t, b.signed("before"), "a rotation withdraws no key")
	a.recorded(func() { fresh, err = keyring.Revoke(a.Config.DataDir, time.Now()) })
	require.NoError(t, err)

	refused(t, b.signed("after"), codes.Unavailable, "KEYS_UNAVAILABLE")
	b = b.restarted(func() { b.putFile(keyring.FileName, first) })
	assert.HTTPBodyContains(t, b.Mux.ServeHTTP, "GET", permit.KeysPath, nil, `{"keys":[]}`)
	assert.Contains(t, b.health().GetKeysError(), "has been revoked")
	require.NoError(t, a.signed("on a"))

	b.putFile(keyring.FileName, a.file(keyring.FileName))
	require.NoError(t, b.signed("after"))
	changes := ofKind(a.events(&assentv1.ListEventsRequest{}), (*assentv1.Event).GetKeysChanged)
	require.Len(t, changes, 2)
	assert.Equal(t, []string{rotated}, changes[0].GetAdded())
	assert.Equal(t, []string{fresh}, changes[1].GetAdded())
	assert.Len(t, changes[1].GetRevoked(), 2)
}

func (g *gate) signed(id string) error {
	_, err := g.runner.Verify(g.t.Context(),
		&assentv1.VerifyRequest{Call: refund(id, 5), AttemptId: id, Audience: "billing"})
	return err
}

// ofKind gives the events of one kind.
func ofKind[T any](events []*assentv1.Event, kind func(*assentv1.Event) *T) (found []*T) {
	for _, event := range events {
		if what := kind(event); what != nil {
			found = append(found, what)
		}
	}
	return found
}

func policyFolder(t *testing.T, n int) func(*server.Config) {
	dir := t.TempDir()
	save(t, dir, numbered(n))
	return func(c *server.Config) { c.Service.PolicyDir = dir }
}

func TestPolicyFolder_ReplicaRestartsWithAnOlderOne_RollsNothingBack(t *testing.T) {
	a := start(t, policyFolder(t, 1))
	b := a.replica(policyFolder(t, 1))
	save(t, a.Config.Service.PolicyDir, numbered(2))
	a.comesToSay("2 2")

	b = b.restarted(func() {})
	assert.Equal(t, "2 2", b.message())
	assert.Contains(t, b.health().GetFolderError(), "to go back on purpose")
	a = a.restarted(func() { save(t, a.Config.Service.PolicyDir, numbered(1)) })
	assert.Equal(t, "2 2", a.message())

	a.Push(numbered(1))
	assert.Equal(t, "1 1", a.message())
	assert.Empty(t, b.health().GetFolderError())
	save(t, b.Config.Service.PolicyDir, numbered(3))
	a.comesToSay("3 3")
	save(t, b.Config.Service.PolicyDir, numbered(2))
	a.comesToSay("2 2")
}

func TestPolicyFolder_OneServerRevertedWhileStopped_GoesBack(t *testing.T) {
	g := start(t, policyFolder(t, 1))
	g = g.restarted(func() { save(t, g.Config.Service.PolicyDir, numbered(2)) })
	assert.Equal(t, "2 2", g.message())
	g = g.restarted(func() { save(t, g.Config.Service.PolicyDir, numbered(1)) })
	assert.Equal(t, "1 1", g.message())
	g = g.restarted(func() { policyFolder(t, 2)(&g.Config) })
	assert.Equal(t, "1 1", g.message(), "another folder with a replaced version is an old one")
}

func TestRefusedVote_IsInTheTraceOnce(t *testing.T) {
	g := start(t)
	r := g.open(refund("r", 240))
	for range 3 {
		_, err := g.vote(g.Reviewer("dana"), r)
		refused(t, err, codes.PermissionDenied, "NOT_AN_APPROVER")
	}
	_, err := g.Reviewer("dana").Reject(t.Context(), &assentv1.RejectRequest{ReviewId: r.GetId(), Rationale: "No."})
	refused(t, err, codes.PermissionDenied, "NOT_AN_APPROVER")

	shown, err := g.lee.GetReview(t.Context(), &assentv1.GetReviewRequest{ReviewId: r.GetId()})
	require.NoError(t, err)
	var sentences []string
	for _, entry := range present.Timeline(shown.GetReview(), shown.GetTrace())[2:] {
		sentences = append(sentences, entry.Sentence)
		assert.Contains(t, entry.Details[0], "made by or for them")
	}
	assert.Equal(t, []string{
		"dana tried to approve this review, and was refused", "dana tried to reject this review, and was refused",
	}, sentences)
}

func TestRefusedVote_Ineligible_LogsCodesAndNoMessage(t *testing.T) {
	g := startWith(t, `allow := true
review contains {"code": "large", "message": "Large."}
ineligible contains {"code": "conflict", "message": "private words"}`)
	_, err := g.vote(g.lee, g.open(refund("r", 240)))
	refused(t, err, codes.PermissionDenied, "INELIGIBLE")
	votes := ofKind(g.events(&assentv1.ListEventsRequest{}), (*assentv1.Event).GetVoteRefused)
	require.Len(t, votes, 1)
	assert.Equal(t, []string{"conflict"}, votes[0].GetPolicyCodes())
	assert.NotContains(t, votes[0].String(), "private")
}

func TestRefusedPushAndExport_AreLoggedOnceAMinute(t *testing.T) {
	g := start(t)
	admin := &identity.Principal{ID: "ada", Roles: []identity.Role{identity.Admin}}
	for range 2 {
		for range 3 {
			_, err := g.Service.ActivatePolicy(t.Context(), admin,
				&assentv1.ActivatePolicyRequest{Source: &assentv1.PolicySource{Files: pdptest.Rego("deny contains {")}})
			require.Error(t, err)
			_, err = g.auditor.ExportLog(t.Context(), &assentv1.ExportLogRequest{EndIndex: 1})
			require.NoError(t, err)
		}
		g.Advance(time.Minute)
	}
	events := g.events(&assentv1.ListEventsRequest{})
	pushes, exports := ofKind(events, (*assentv1.Event).GetPushRefused), ofKind(events, (*assentv1.Event).GetExported)
	require.Len(t, pushes, 2)
	require.Len(t, exports, 2)
	assert.Equal(t, []string{"ada", "POLICY_REFUSED", "auditor"},
		[]string{pushes[0].GetBy(), pushes[0].GetReason(), exports[0].GetBy()})
}

func TestRemoval_FolderWithNoMemory_OnlyAnEditedFileRemoves(t *testing.T) {
	a := start(t)
	b := a.replica()
	forget := func(name string) { require.NoError(t, os.Remove(filepath.Join(b.Config.DataDir, name))) }
	original := b.file(identity.FileName)
	b = b.restarted(func() {
		forget("last-seen.json")
		forget(identity.FileName)
		_, err := identity.AddToken(b.Config.DataDir, "solo", []identity.Role{identity.Admin}, nil)
		require.NoError(t, err)
	})
	a = a.restarted(func() {})
	assert.True(t, a.knows("lee"), "a file that was begun afresh removes nobody")

	b.restarted(func() {
		forget("last-seen.json")
		b.putFile(identity.FileName, original)
		b.RemovePrincipal("lee")
	})
	assert.False(t, a.restarted(func() {}).knows("lee"))
}

func TestPermitKeys_OlderKeyThatNoServerSaw_IsRevokedToo(t *testing.T) {
	a := start(t)
	b := a.replica()
	b = b.restarted(func() {
		_, err := keyring.Rotate(b.Config.DataDir, time.Now().Add(-time.Hour))
		require.NoError(t, err)
		a.restarted(func() { _, err = keyring.Revoke(a.Config.DataDir, time.Now().Add(-time.Minute)) })
		require.NoError(t, err)
	})
	refused(t, b.signed("r"), codes.Unavailable, "KEYS_UNAVAILABLE")

	_, err := keyring.Rotate(b.Config.DataDir, time.Now())
	require.NoError(t, err)
	require.NoError(t, b.restarted(func() {}).signed("r"))
}
