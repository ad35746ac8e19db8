package server_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/atomicfile"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
	"github.com/assent-pdp/assent/pdp/internal/present"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

const wayOut = "assent ledger accept-loss"

// snapshot gives a function that puts the store back as it is now, even under a running server.
func snapshot(t *testing.T, s *pdptest.Server) (rewind func()) {
	db, file := openSQLite(t, s), filepath.Join(t.TempDir(), "earlier.db")
	_, err := db.Exec("VACUUM INTO ?", file)
	require.NoError(t, err)
	return func() {
		var script string
		require.NoError(t, db.QueryRow(`SELECT group_concat(
			printf('DELETE FROM main.%s; INSERT INTO main.%s SELECT * FROM earlier.%s;', name, name, name), '')
			FROM sqlite_schema WHERE type = 'table'`).Scan(&script))
		_, err := db.Exec("ATTACH '" + file + "' AS earlier; BEGIN IMMEDIATE;" + script + "COMMIT; DETACH earlier")
		require.NoError(t, err)
	}
}

func acceptLoss(t *testing.T, s *pdptest.Server) {
	store, err := sqlstore.Open(t.Context(), s.Config.DataDir, "", func(int64, int64) {})
	require.NoError(t, err)
	defer store.Close()
	_, err = ledger.AcceptLoss(t.Context(), store, filepath.Join(s.Config.DataDir, ledger.MarkFile))
	require.NoError(t, err)
	eventually(t, func() bool { return fetch(t, s, nil, "/readyz") == "ok\n" }, "the server resumes")
}

func answersNothing(t *testing.T, s *pdptest.Server) {
	_, err := verify(t, s, "while behind", 1)
	refused(t, err, codes.Unavailable, "STORE_BEHIND")
	require.ErrorContains(t, err, wayOut)
	_, err = s.Runner("bot").Check(t.Context(), &assentv1.CheckRequest{Call: pdptest.Refund("dry", 1), DryRun: true})
	refused(t, err, codes.Unavailable, "STORE_BEHIND")
	_, err = s.Auditor().GetCheckpoint(t.Context(), &assentv1.GetCheckpointRequest{})
	refused(t, err, codes.Unavailable, "STORE_BEHIND")

	assert.Contains(t, fetch(t, s, nil, "/readyz"), wayOut)
	assert.Contains(t, fetch(t, s, nil, "/metrics"), "\nassent_store_behind 1\n")
	health := healthpb.NewHealthClient(s.Conn(""))
	eventually(t, func() bool {
		resp, _ := health.Check(t.Context(), &healthpb.HealthCheckRequest{})
		return resp.GetStatus() == healthpb.HealthCheckResponse_NOT_SERVING
	}, "gRPC health fails")
	status := statusOf(t, s)
	assert.True(t, status.GetStoreBehind())
	assert.False(t, status.GetStoreHealthy())
	assert.Contains(t, strings.Join(present.Concerns(status), "\n"), wayOut)
}

func TestStart_StoreIsBehind_AnswersNothingUntilTheLossIsAccepted(t *testing.T) {
	t.Parallel()
	s := pdptest.Start(t)
	rewind := snapshot(t, s)
	mustVerify(t, s, "lost", 1)
	require.NoError(t, s.Close())
	rewind()

	var notified atomic.Bool
	endpoint := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { notified.Store(true) }))
	t.Cleanup(endpoint.Close)
	s.Config.NotifyFile, s.Config.Service.PolicyDir = filepath.Join(t.TempDir(), "notify.yaml"), t.TempDir()
	require.NoError(t, os.WriteFile(s.Config.NotifyFile,
		[]byte(`destinations: [{name: chat, format: slack, url: "`+endpoint.URL+`"}]`), 0o600))
	for name, text := range pdptest.Rego("allow := true\n" + `review contains {"code": "from_folder"}`) {
		require.NoError(t, os.WriteFile(filepath.Join(s.Config.Service.PolicyDir, name), text, 0o600))
	}
	s.Restart()
	answersNothing(t, s)

	acceptLoss(t, s)
	require.Equal(t, "from_folder", mustVerify(t, s, "first", 1).GetReasons()[0].GetCode())
	eventually(t, func() bool { return len(statusOf(t, s).GetDestinations()) == 1 }, "the destination is registered")
	mustVerify(t, s, "second", 2)
	eventually(t, notified.Load, "the review is notified")
}

func TestServe_StoreGoesBack_FailsWaitersAndResumes(t *testing.T) {
	t.Parallel()
	s := pdptest.Start(t)
	browser, page := openStatusPage(t, s)
	earlier := s.Ledger.Active().Version
	review := mustVerify(t, s, "pending", 240).GetReview()
	rewind := snapshot(t, s)
	mustVerify(t, s, "lost", 1)

	runner, auditor, waits := s.Runner("bot"), s.Auditor(), make(chan error)
	go func() {
		_, err := runner.WaitReview(t.Context(), &assentv1.WaitReviewRequest{ReviewId: review.GetId()})
		waits <- err
	}()
	go func() {
		_, err := auditor.ListEvents(t.Context(), &assentv1.ListEventsRequest{StartIndex: 1000, Wait: true})
		waits <- err
	}()
	statusOf(t, s)
	rewind()
	refused(t, <-waits, codes.Unavailable, "STORE_BEHIND")
	refused(t, <-waits, codes.Unavailable, "STORE_BEHIND")
	answersNothing(t, s)
	assert.Contains(t, fetch(t, s, browser, page), wayOut)

	acceptLoss(t, s)
	after := mustVerify(t, s, "after", 1)
	assert.Equal(t, approval.Allow, after.GetDecision())
	assert.Equal(t, earlier, after.GetPolicyVersion())
	assert.True(t, statusOf(t, s).GetStoreHealthy())
}

func TestServe_LostCommitsHeldThePolicy_ResumesWithTheStoresOwn(t *testing.T) {
	t.Parallel()
	s := pdptest.Start(t)
	earlier, rewind := s.Ledger.Active().Version, snapshot(t, s)
	s.Push(pdptest.Rego("allow := true"))
	rewind()
	eventually(t, func() bool { return s.Ledger.Behind() != nil }, "the server notices")
	acceptLoss(t, s)
	assert.Equal(t, earlier, mustVerify(t, s, "after", 1).GetPolicyVersion())
}

func TestListEvents_DamagedLog_IsDataLossAndShowsInTheStatus(t *testing.T) {
	t.Parallel()
	s := pdptest.Start(t)
	mustVerify(t, s, "r", 1)
	_, err := openSQLite(t, s).Exec("UPDATE log SET data = zeroblob(length(data))")
	require.NoError(t, err)
	_, err = s.Auditor().ListEvents(t.Context(), &assentv1.ListEventsRequest{})
	refused(t, err, codes.DataLoss, "LEDGER_DAMAGED")
	require.ErrorContains(t, err, "assent ledger check")
	assert.Contains(t, statusOf(t, s).GetStoreError(), "assent ledger restore")
}

func TestCommand_RulePanics_IsInternalAndTheStoreStaysHealthy(t *testing.T) {
	t.Parallel()
	s := pdptest.Start(t)
	for _, deferLog := range []bool{false, true} {
		err := s.Ledger.Do(t.Context(),
			ledger.Command{DeferLog: deferLog, Apply: func(*ledger.Tx) error { panic("a bug") }})
		refused(t, s.Service.StatusOf(err).Err(), codes.Internal, "INTERNAL")
		assert.True(t, s.Ledger.Healthy())
	}
	assert.Equal(t, approval.Allow, mustVerify(t, s, "r", 1).GetDecision())
}

func TestStart_KeyWithoutALedger_RefusesUnlessAsked(t *testing.T) {
	t.Parallel()
	first := pdptest.Start(t)
	config := first.Config
	config.DataDir, config.Listen, config.HTTP = t.TempDir(), "127.0.0.1:0", "127.0.0.1:0"
	require.NoError(t,
		os.Link(filepath.Join(first.Config.DataDir, "ledger.key"), filepath.Join(config.DataDir, "ledger.key")))
	ledgerFile := filepath.Join(config.DataDir, pdptest.LedgerFile)

	_, err := server.Start(t.Context(), config)
	require.ErrorContains(t, err, "--new-ledger")
	require.NoFileExists(t, ledgerFile, "it would be in the way of a restore")
	require.NoError(t, os.WriteFile(ledgerFile, nil, 0o600))
	_, err = server.Start(t.Context(), config)
	require.ErrorContains(t, err, "its store holds no ledger")

	s := pdptest.Start(t, func(c *server.Config) { c.DataDir, c.NewLedger = config.DataDir, true })
	s.Config.NewLedger = false
	s.Restart()
}

func TestStart_FirstStartWasKilled_Starts(t *testing.T) {
	t.Parallel()
	for name, missing := range map[string][]string{
		"before the key":      {"ledger.key", "ledger.db"},
		"before the ledger":   {"ledger.db"},
		"before it was named": {},
	} {
		t.Run(name, func(t *testing.T) {
			s := pdptest.Start(t)
			require.NoError(t, s.Close())
			origin := filepath.Join(s.Config.DataDir, "ledger.origin")
			require.NoError(t, os.WriteFile(origin, []byte("new\n"), 0o600))
			for _, file := range missing {
				require.NoError(t, os.Remove(filepath.Join(s.Config.DataDir, file)))
			}
			s.Restart()
			text, err := os.ReadFile(origin)
			require.NoError(t, err)
			assert.Equal(t, s.Ledger.LastHead().GetOrigin()+"\n", string(text))
		})
	}
}

func TestServe_LostCommitsHeldAWayBackToAnEarlierFolder_GoesBackAgain(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	save := func(rules string) {
		for name, content := range pdptest.Rego(rules) {
			require.NoError(t, atomicfile.Replace(filepath.Join(dir, name), content, 0o600))
		}
	}
	save("allow := false")
	s := pdptest.Start(t, func(c *server.Config) { c.Service.PolicyDir = dir })
	strict := s.Ledger.Active().Version
	save("allow := true")
	eventually(t, func() bool { return s.Ledger.Active().Version != strict }, "the loose policy is active")
	rewind := snapshot(t, s)
	save("allow := false")
	eventually(t, func() bool { return s.Ledger.Active().Version == strict }, "it is withdrawn")

	rewind()
	eventually(t, func() bool { return s.Ledger.Behind() != nil }, "the server notices")
	acceptLoss(t, s)
	assert.Equal(t, strict, mustVerify(t, s, "after", 1).GetPolicyVersion())
}
