package server_test

import (
	"database/sql"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
)

func eventually(t *testing.T, holds func() bool, what string) {
	t.Helper()
	require.Eventually(t, holds, time.Minute, 10*time.Millisecond, what)
}

func refused(t *testing.T, err error, code codes.Code, reason string) {
	t.Helper()
	require.Equal(t, code, status.Code(err), err)
	require.Equal(t, reason, client.ErrorReason(err), err)
}

func verify(t *testing.T, s *pdptest.Server, requestID string, amount int) (*assentv1.VerifyResponse, error) {
	return s.Runner("bot").Verify(t.Context(), &assentv1.VerifyRequest{Call: pdptest.Refund(requestID, amount)})
}

func mustVerify(t *testing.T, s *pdptest.Server, requestID string, amount int) *assentv1.VerifyResponse {
	t.Helper()
	resp, err := verify(t, s, requestID, amount)
	require.NoError(t, err)
	return resp
}

func statusOf(t *testing.T, s *pdptest.Server) *assentv1.Status {
	t.Helper()
	resp, err := s.Auditor().GetStatus(t.Context(), &assentv1.GetStatusRequest{})
	require.NoError(t, err)
	return resp.GetStatus()
}

// fetch gives the body of a page. The browser may be nil.
func fetch(t *testing.T, s *pdptest.Server, browser *http.Client, path string) string {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.PublicURL+path, nil)
	require.NoError(t, err)
	if browser == nil {
		browser = http.DefaultClient
		req.Header.Set("Authorization", "Bearer "+s.Token("auditor", identity.Auditor))
	}
	resp, err := browser.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return string(body)
}

// openStatusPage signs the auditor in, and gives the browser and the path of its status page.
func openStatusPage(t *testing.T, s *pdptest.Server) (*http.Client, string) {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	browser := &http.Client{Jar: jar}
	resp, err := browser.PostForm(s.PublicURL+"/sign-in",
		url.Values{"credential": {s.Token("auditor", identity.Auditor)}, "next": {"/status"}})
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	require.Equal(t, "/status", resp.Request.URL.Path)
	return browser, resp.Request.URL.RequestURI()
}

// openSQLite drops the triggers that keep the log append-only, since a failing disk would not heed them.
func openSQLite(t *testing.T, s *pdptest.Server) *sql.DB {
	db, err := sql.Open("sqlite", filepath.Join(s.Config.DataDir, pdptest.LedgerFile)+"?_pragma=busy_timeout(30000)")
	require.NoError(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	var script string
	require.NoError(t, db.QueryRow(
		`SELECT group_concat('DROP TRIGGER ' || name, ';') FROM sqlite_schema WHERE type = 'trigger'`).Scan(&script))
	_, err = db.Exec(script)
	require.NoError(t, err)
	return db
}

// machine has a clock that can be set apart from the time that passes.
type machine struct {
	start time.Time
	state atomic.Pointer[machineState]
}

type machineState struct{ uptime, wrongBy time.Duration }

func newMachine() *machine {
	m := &machine{start: time.Now()}
	m.state.Store(&machineState{})
	return m
}

func (m *machine) option(config *server.Config) {
	config.Ledger.Clock = m.now
	config.Ledger.Uptime = func() time.Duration { return m.state.Load().uptime }
}

func (m *machine) now() time.Time {
	state := m.state.Load()
	return m.start.Add(state.uptime + state.wrongBy)
}

func (m *machine) pass(by time.Duration) {
	state := m.state.Load()
	m.state.Store(&machineState{state.uptime + by, state.wrongBy})
}

// jump sets the clock, and has the server notice.
func (m *machine) jump(t *testing.T, s *pdptest.Server, by time.Duration) {
	state := m.state.Load()
	m.state.Store(&machineState{state.uptime, state.wrongBy + by})
	require.NoError(t, s.Ledger.Sweep(t.Context()))
}
