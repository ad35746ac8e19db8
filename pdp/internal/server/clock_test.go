package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/present"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/internal/signin"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func TestClock_PutRight_IsNamedForADayAndPolicyFollows(t *testing.T) {
	t.Parallel()
	m := newMachine()
	s := pdptest.Start(t, m.option)
	s.Push(pdptest.Rego(fmt.Sprintf("allow if time.now_ns() < %d", m.now().Add(day).UnixNano())))
	m.jump(t, s, year)
	assert.Equal(t, approval.Deny, mustVerify(t, s, "ahead", 1).GetDecision())
	m.jump(t, s, -year)
	assert.WithinDuration(t, m.now(), mustVerify(t, s, "right", 1).GetPermit().GetExpiresAt().AsTime(), time.Minute)

	assert.Contains(t, present.Concerns(statusOf(t, s))[0], "clock jumped 365 days back")
	browser, page := openStatusPage(t, s)
	assert.Contains(t, fetch(t, s, browser, page), "clock jumped 365 days back")
	m.pass(day)
	assert.Nil(t, statusOf(t, s).GetClockJump())
}

func TestClock_PutRight_EndsSignInsAndLinksForGood(t *testing.T) {
	t.Parallel()
	m := newMachine()
	s := pdptest.Start(t, m.option)
	token, signIns := s.Token("lee", identity.Reviewer), s.Service.SignIns()
	m.jump(t, s, year)
	signIn, err := signIns.WithToken(t.Context(), token)
	require.NoError(t, err)
	link, _, err := signIns.NewLink(t.Context(), signin.Credential{Authorization: "Bearer " + token})
	require.NoError(t, err)

	m.jump(t, s, -year)
	for range 2 {
		_, err = signIns.Person(t.Context(), signIn.Secret)
		require.ErrorIs(t, err, signin.ErrSignedOut)
		_, err = signIns.WithLink(t.Context(), link)
		require.ErrorIs(t, err, signin.ErrLinkUsed)
		m.pass(year)
	}
	signIn, err = signIns.WithToken(t.Context(), token)
	require.NoError(t, err)
	_, err = signIns.Person(t.Context(), signIn.Secret)
	require.NoError(t, err)
}

func TestClock_PutRight_NotificationIsRetriedOnTime(t *testing.T) {
	t.Parallel()
	var tries atomic.Int64
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if tries.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(endpoint.Close)
	file := filepath.Join(t.TempDir(), "notify.yaml")
	require.NoError(t,
		os.WriteFile(file, []byte(`destinations: [{name: chat, format: slack, url: "`+endpoint.URL+`"}]`), 0o600))
	m := newMachine()
	s := pdptest.Start(t, m.option, func(c *server.Config) { c.NotifyFile = file })
	destination := func() *assentv1.Destination { return statusOf(t, s).GetDestinations()[0] }

	m.jump(t, s, year)
	mustVerify(t, s, "r", 240)
	eventually(t, func() bool { return destination().GetLastError() != "" }, "the first try fails")
	m.jump(t, s, -year)
	m.pass(time.Minute)
	eventually(t, func() bool { return destination().GetUndelivered() == 0 }, "the second is made")
	assert.EqualValues(t, 2, tries.Load())
}

func TestRetain_OldEntries_AreErasedAndYoungOnesKept(t *testing.T) {
	t.Parallel()
	m := newMachine()
	s := pdptest.Start(t, m.option, func(c *server.Config) { c.Service.Retain = 90 * day })
	mustVerify(t, s, "old", 1)
	s.Restart() // so that the change of principals has been logged
	old := s.Ledger.LastHead().GetSize()
	m.pass(50 * day)
	mustVerify(t, s, "young", 1)
	m.pass(50 * day)
	eventually(t, func() bool { return s.Ledger.LastHead().GetErased() > 0 }, "it prunes")
	assert.Equal(t, old, s.Ledger.LastHead().GetErased())
	assert.Equal(t, approval.CodeAlreadyUsed, mustVerify(t, s, "old", 1).GetReasons()[0].GetCode())
}

func TestRetain_PruneFails_ShowsInTheStatusUntilItWorks(t *testing.T) {
	t.Parallel()
	m := newMachine()
	s := pdptest.Start(t, m.option, func(c *server.Config) { c.Service.Retain = day })
	db := openSQLite(t, s)
	_, err := db.Exec(`CREATE TRIGGER broken BEFORE DELETE ON log BEGIN SELECT RAISE(ABORT, 'no room'); END`)
	require.NoError(t, err)
	m.pass(2 * day)
	eventually(t, func() bool { return statusOf(t, s).GetRetentionError() != "" }, "the status says so")
	_, err = db.Exec(`DROP TRIGGER broken`)
	require.NoError(t, err)
	m.pass(time.Minute)
	eventually(t, func() bool { return statusOf(t, s).GetRetentionError() == "" }, "it is tried again")
}
