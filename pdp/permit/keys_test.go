package permit_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/keyring"
	"github.com/assent-pdp/assent/pdp/pdptest"
	"github.com/assent-pdp/assent/pdp/permit"
)

func TestRotate_WhileServing_KeepsLivePermitsAndThenDropsTheOldKey(t *testing.T) {
	g, refund := startGate(t), pdptest.Refund("", 40)
	old := g.token(refund)

	id, err := keyring.Rotate(g.Config.DataDir, g.Ledger.Now())
	require.NoError(t, err)
	fresh := g.token(refund)
	assert.Contains(t, part(t, fresh, 0), id)
	assert.NotContains(t, part(t, old, 0), id)

	g.Advance(29 * time.Second)
	for _, token := range []string{old, fresh} {
		_, err := g.checker().Check(t.Context(), token, received(refund))
		assert.NoError(t, err)
	}
	g.Advance(61 * time.Second)
	_, err = g.checker().Check(t.Context(), old, received(refund))
	assert.ErrorIs(t, err, permit.ErrUnknownKey)
}

func TestVerify_KeyFileDamaged_IsUnavailableAndTheAttemptKeepsItsPermit(t *testing.T) {
	g, refund := startGate(t), pdptest.Refund("req-1", 40)
	require.NoError(t, os.WriteFile(filepath.Join(g.Config.DataDir, keyring.FileName), []byte("{"), 0o600))

	_, err := g.runner.Verify(t.Context(),
		&assentv1.VerifyRequest{Call: refund, AttemptId: "attempt-1", Audience: audience})
	assert.Equal(t, codes.Unavailable, status.Code(err))
	code, _ := g.published()
	assert.Equal(t, http.StatusServiceUnavailable, code)

	_, err = keyring.Revoke(g.Config.DataDir, time.Now())
	require.NoError(t, err)
	_, err = g.checker().Check(t.Context(), g.verify(refund, "attempt-1").GetPermit().GetToken(), received(refund))
	assert.NoError(t, err)
}

// keyServer serves a real ring's keys without a network, so that synctest controls the time.
type keyServer struct {
	t       *testing.T
	dir     string
	ring    *keyring.Ring
	checker *permit.Checker
	fetches atomic.Int64
	fault   atomic.Pointer[http.HandlerFunc]
}

func newKeyServer(t *testing.T) *keyServer {
	s := &keyServer{t: t, dir: t.TempDir()}
	var err error
	s.ring, err = keyring.Open(s.dir, "https://assent.test")
	require.NoError(t, err)
	s.checker, err = permit.NewChecker(permit.Config{
		Audience: audience, KeysURL: "https://assent.test" + permit.KeysPath, Transport: s,
	})
	require.NoError(t, err)
	return s
}

func (s *keyServer) RoundTrip(r *http.Request) (*http.Response, error) {
	s.fetches.Add(1)
	w := httptest.NewRecorder()
	if fault := s.fault.Load(); fault != nil && r.URL.Path == permit.KeysPath {
		(*fault)(w, r)
		return w.Result(), r.Context().Err()
	}
	keys, err := s.ring.Published(time.Now(), time.Hour)
	_, _ = w.Write(keys)
	return w.Result(), err
}

func (s *keyServer) token() string {
	token, err := s.ring.Sign(permit.Claims{
		ID: "prm_1", Audience: audience, ExpiresAt: time.Now().Add(time.Hour).Unix(),
		ArgsDigest: call.DigestOf(call.Object{}),
	})
	require.NoError(s.t, err)
	return token
}

func (s *keyServer) check(token string) error {
	_, err := s.checker.Check(s.t.Context(), token, permit.Call{})
	return err
}

func TestKeys_ManyChecksAtOnce_ShareOneFetch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newKeyServer(t)
		token := s.token()
		var checks sync.WaitGroup
		for range 50 {
			checks.Go(func() { assert.NoError(t, s.check(token)) })
		}
		checks.Wait()
		assert.EqualValues(t, 1, s.fetches.Load())
	})
}

func TestKeys_StreamOfUnknownIDs_IsRateLimitedAndHoldsUpNoTrueKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newKeyServer(t)
		known, unknown := s.token(), newKeyServer(t).token()
		require.NoError(t, s.check(known))
		var checks sync.WaitGroup
		for range 200 {
			checks.Go(func() { assert.ErrorIs(t, s.check(unknown), permit.ErrUnknownKey) })
			time.Sleep(5 * time.Millisecond)
			began := time.Now()
			require.NoError(t, s.check(known))
			require.Zero(t, time.Since(began))
		}

		_, err := keyring.Rotate(s.dir, time.Now())
		require.NoError(t, err)
		assert.NoError(t, s.check(s.token()))
		checks.Wait()
		assert.LessOrEqual(t, s.fetches.Load(), int64(7))
	})
}

func TestKeys_Revoked_StopWorkingWithinFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newKeyServer(t)
		token := s.token()
		require.NoError(t, s.check(token))

		_, err := keyring.Revoke(s.dir, time.Now())
		require.NoError(t, err)
		time.Sleep(5 * time.Second)
		assert.ErrorIs(t, s.check(token), permit.ErrUnknownKey)
		assert.NoError(t, s.check(s.token()))
	})
}

func TestKeys_CannotBeRefreshed_AreNotTrustedUntilTheyCan(t *testing.T) {
	for name, fault := range map[string]http.HandlerFunc{
		"error":    http.NotFound,
		"redirect": http.RedirectHandler("http://assent.test/elsewhere", http.StatusFound).ServeHTTP,
		"a page":   func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) },
		"too long": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 2<<20)) },
		"silence":  func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newKeyServer(t)
				token := s.token()
				require.NoError(t, s.check(token))

				s.fault.Store(&fault)
				time.Sleep(5 * time.Second)
				assert.ErrorIs(t, s.check(token), permit.ErrKeysUnavailable)
				s.fault.Store(nil)
				assert.NoError(t, s.check(token))
			})
		})
	}
}

func TestKeys_OneCallerGivesUp_TheFetchGoesOnForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newKeyServer(t)
		require.NoError(t, s.check(s.token()))
		_, err := keyring.Rotate(s.dir, time.Now())
		require.NoError(t, err)

		hasty, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err = s.checker.Check(hasty, s.token(), permit.Call{})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.NoError(t, s.check(s.token()))
		assert.EqualValues(t, 2, s.fetches.Load())
	})
}
