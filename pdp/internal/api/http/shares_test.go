package httpapi_test

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/server"
)

// open sends the start of a request, and leaves its connection open until the test ends.
func (f fixture) open(text string) {
	conn, err := net.Dial("tcp", f.HTTPAddr)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprint(conn, text)
	require.NoError(f.t, err)
}

func (f fixture) request(path string, length int, body string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: assent\r\nAuthorization: Bearer %s\r\n"+
		"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", path, f.runner, length, body)
}

func TestShares_StalledUploads_HoldUpOnlyTheirRunner_OnEveryAPI(t *testing.T) {
	const stalled = 20
	f := start(t, time.Hour, func(config *server.Config) {
		config.AuthZEN, config.Admission.Calls, config.Admission.Wait = true, stalled, time.Hour
	})
	for i := range stalled {
		path := []string{"/assent.v1.PolicyService/Verify", "/access/v1/evaluation"}[i%2]
		f.open(f.request(path, 2<<20, strings.Repeat(" ", 33<<10)))
	}
	require.Eventually(t, func() bool { return f.Admission.Usage().Calls == stalled }, time.Minute, time.Millisecond)

	body := refund(`"args": {"amount": 1}`)
	refused := f.post(f.runner, "PolicyService/Verify", body)
	assert.Equal(t, http.StatusTooManyRequests, refused.status)
	assert.Equal(t, "OVERLOADED", refused.at("reason"))
	assert.Contains(t, refused.at("message"), "calls under way for one principal, which is 20")

	other := f.post(f.Token("other", identity.Runner), "PolicyService/Verify", body+strings.Repeat(" ", 40<<10))
	assert.Equal(t, "DECISION_ALLOW", other.at("decision"))
}

func TestShares_Waiters_AreLimitedInNumberAndSize(t *testing.T) {
	f := start(t, 0, func(config *server.Config) { config.Admission.Waiters = 1 })
	id := f.post(f.runner, "PolicyService/Check", refund(`"args": {"amount": 240}`)).at("review.id")
	wait := fmt.Sprintf(`{"review_id": %q}`, id)
	padded := f.post(f.runner, "PolicyService/WaitReview", wait+strings.Repeat(" ", 5<<10))
	assert.Equal(t, http.StatusRequestEntityTooLarge, padded.status)
	waiters := func(n int) func() bool { return func() bool { return f.Admission.Usage().Waiters == n } }
	require.Eventually(t, waiters(0), time.Minute, time.Millisecond)

	f.open(f.request("/assent.v1.PolicyService/WaitReview", len(wait), wait))
	require.Eventually(t, waiters(1), time.Minute, time.Millisecond)
	assert.Contains(t, f.post(f.runner, "PolicyService/WaitReview", wait).at("message"), "--max-waiters")
}

func TestShares_AnonymousFlood_FailsNoProbeAndNoRunner(t *testing.T) {
	f := start(t, time.Hour, func(config *server.Config) { config.Admission.AnonymousConnections = 8 })
	for range 50 {
		f.open("")
		f.open("POST /sign-in HTTP/1.1\r\nHost: assent\r\nContent-Length: 9\r\n" +
			"Content-Type: application/x-www-form-urlencoded\r\n\r\n")
	}
	resp, err := http.Get(f.PublicURL + "/readyz")
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	assert.Equal(t, http.StatusOK, resp.StatusCode)
	assert.Equal(t, http.StatusOK, f.post(f.runner, "PolicyService/Check", refund(`"args": {"amount": 1}`)).status)
	assert.LessOrEqual(t, f.Admission.Usage().Connections, 8+1)
}
