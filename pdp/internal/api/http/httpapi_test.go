package httpapi_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

type fixture struct {
	*pdptest.Server
	t      *testing.T
	runner string
}

func start(t *testing.T, bodyTimeout time.Duration, options ...func(*server.Config)) fixture {
	s := pdptest.Start(t, append(options, func(config *server.Config) { config.BodyTimeout = bodyTimeout })...)
	return fixture{s, t, s.Token("bot", identity.Runner)}
}

type reply struct {
	status int
	body   map[string]any
}

func (r reply) at(path string) any {
	value, _ := call.Path(strings.Split(path, ".")).In(r.body)
	return value
}

func (f fixture) post(token, method, body string) reply {
	f.t.Helper()
	request, err := http.NewRequest(http.MethodPost, f.PublicURL+"/assent.v1."+method, strings.NewReader(body))
	require.NoError(f.t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := http.DefaultClient.Do(request)
	require.NoError(f.t, err)
	defer resp.Body.Close()
	r := reply{status: resp.StatusCode}
	require.NoError(f.t, json.NewDecoder(resp.Body).Decode(&r.body))
	return r
}

// refund returns a request whose call has the given JSON member as its args.
func refund(args string) string {
	return `{"call": {"request_id": "r", "actor": {"id": "agent-a", "roles": ["support"]}, "tool": "create_refund",
		"state": {"status": "paid", "dispute_hold": false}, ` + args + `}}`
}

func TestRefund_IsApprovedAndPermittedOnce(t *testing.T) {
	f, body := start(t, 0), refund(`"args": {"amount": 240}`)
	lee := f.Token("lee", identity.Reviewer)
	asked := f.post(f.runner, "PolicyService/Check", "\uFEFF"+body+"\r\n")
	require.Equal(t, "DECISION_NEEDS_REVIEW", asked.at("decision"))
	vote := `{"review_id": %q, "digest": %q, "rationale": "Fine."}`

	refused := f.post(lee, "ReviewService/Approve", fmt.Sprintf(vote, asked.at("review.id"), strings.Repeat("0", 64)))
	assert.Equal(t, http.StatusConflict, refused.status)
	assert.Subset(t, refused.body, map[string]any{"code": "FAILED_PRECONDITION", "reason": "DIGEST_MISMATCH"})
	assert.Equal(t, http.StatusNotFound,
		f.post(lee, "ReviewService/Approve", fmt.Sprintf(vote, "rev_0", asked.at("digest"))).status)
	require.Equal(t, http.StatusOK, f.post(lee, "ReviewService/Approve",
		fmt.Sprintf(vote, asked.at("review.id"), asked.at("review.digest"))).status)

	permitted := f.post(f.runner, "PolicyService/Verify", body)
	assert.Equal(t, false, permitted.at("permit.replayed"), "defaults are written out")
	again := f.post(f.runner, "PolicyService/Verify", body)
	assert.Equal(t, http.StatusOK, again.status)
	assert.Equal(t, permitted.at("permit.id"), again.at("used_permit.id"))
	assert.Nil(t, again.at("permit"))
}

func TestEveryRPC_HasARoute_ThatNeedsACredential(t *testing.T) {
	f, routes := start(t, 0), 0
	for service, info := range f.GRPC.GetServiceInfo() {
		name, ours := strings.CutPrefix(service, "assent.v1.")
		for _, method := range info.Methods {
			if !ours {
				break
			}
			routes++
			for token, reason := range map[string]string{"": "NO_CREDENTIAL", "wrong": "BAD_CREDENTIAL"} {
				r := f.post(token, name+"/"+method.Name, "not JSON")
				assert.Equal(t, http.StatusUnauthorized, r.status, method.Name)
				assert.Equal(t, reason, r.at("reason"), method.Name)
			}
			if name != "PolicyService" {
				assert.Equal(t, http.StatusForbidden, f.post(f.runner, name+"/"+method.Name, "").status, method.Name)
			}
		}
	}
	assert.Greater(t, routes, 20)
}

func TestBadBody_IsRefusedWithItsCause(t *testing.T) {
	f := start(t, 0)
	for body, want := range map[string]string{
		`{"dryrun": true}`:                                      `unknown field "dryrun"`,
		`{"dry_run": true, "dryRun": false}`:                    `duplicate field "dryRun"`,
		refund(`"args": {"amount": 1, "\u0061mount": 900}`):     `duplicate key at "/call/args/amount"`,
		refund(`"args": {"amount": 100.0000000000000000001}`):   `"/call/args/amount" would be rounded`,
		refund(`"args": {"amount": [9007199254740993]}`):        "args_json",
		refund(`"args": {"amount": 1e-999}`):                    "would be rounded",
		refund(`"args": {"reason": "\ud800"}`):                  "not JSON at byte",
		refund(`"args": {"amount": 1}`) + `{}`:                  "the body is no CheckRequest",
		refund(`"args": {"a": [` + strings.Repeat("0,", 3e5)):   "over 100000 values",
		refund(`"args": {"a": ` + strings.Repeat("[", 1e5)):     "nested deeper",
		"\xff\xfe{\x00}\x00":                                    "not UTF-8",
		`{"call": `:                                             "unexpected EOF",
		refund(`"note": "` + strings.Repeat("x", 20_000) + `"`): "call.note",
	} {
		r := f.post(f.runner, "PolicyService/Check", body)
		assert.Equal(t, http.StatusBadRequest, r.status, want)
		assert.Equal(t, "BAD_REQUEST", r.at("reason"), want)
		assert.Contains(t, r.at("message"), want)
	}
	assert.Equal(t,
		[]any{map[string]any{"field": "call", "rule": "required", "message": "value is required"}},
		f.post(f.runner, "PolicyService/Check", "").at("violations"),
	)
}

func TestNumbers_ThatAreKept_ArriveExactly(t *testing.T) {
	f := start(t, 0)
	for args, want := range map[string]string{
		`"args": {"amount": 2.4e2}`:                            "240",
		`"args": {"amount": 240.10000000000000000}`:            "240.1",
		`"args_json": "{\"amount\": 100.0000000000000000001}"`: "100.0000000000000000001",
	} {
		assert.Equal(t, `{"amount":`+want+`}`,
			f.post(f.runner, "PolicyService/Check", refund(args)).at("review.call.args_json"))
	}
}

func TestActivatePolicy_TakesAPolicyLargerThanAnyOtherBody(t *testing.T) {
	f := start(t, 0)
	rules := base64.StdEncoding.EncodeToString(
		[]byte("package assent\nallow := true\n" + strings.Repeat("# "+strings.Repeat("x", 1000)+"\n", 2000)),
	)
	r := f.post(f.Token("root", identity.Admin), "AdminService/ActivatePolicy",
		fmt.Sprintf(`{"source": {"files": {"policy.rego": %q}}}`, rules))
	require.Equal(t, http.StatusOK, r.status, r.body)
	assert.Equal(t, f.Ledger.Active().Version, r.at("version"))
}

func TestCreateSignInLink_GetsTheCredential(t *testing.T) {
	f := start(t, 0)
	r := f.post(f.Token("lee", identity.Reviewer), "SignInService/CreateSignInLink", "")
	assert.Equal(t, http.StatusOK, r.status, r.body)
}

// stalled sends a request's headers and only part of its body, and returns the answer's status.
func (f fixture) stalled(token, framing, part string) int {
	conn, err := net.Dial("tcp", f.HTTPAddr)
	require.NoError(f.t, err)
	defer conn.Close()
	require.NoError(f.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = fmt.Fprintf(conn,
		"POST /assent.v1.PolicyService/Check HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer %s\r\n%s\r\n\r\n%s", token,
		framing, part)
	require.NoError(f.t, err)
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(f.t, err)
	defer resp.Body.Close()
	return resp.StatusCode
}

func TestUnfinishedBody_OfAStrangerOrOverTheLimit_IsNotWaitedFor(t *testing.T) {
	f := start(t, time.Hour)
	assert.Equal(t, http.StatusUnauthorized, f.stalled("wrong", "Content-Length: 100", "{"))
	assert.Equal(t, http.StatusRequestEntityTooLarge, f.stalled(f.runner, "Content-Length: 2097153", "{"))
	assert.Equal(t, http.StatusRequestEntityTooLarge,
		f.stalled(f.runner, "Transfer-Encoding: chunked", "300000\r\n"+strings.Repeat(" ", 2<<20+1)))
}

func TestBodyTimeout_EndsASlowBody_ButNoLongPoll(t *testing.T) {
	f := start(t, 300*time.Millisecond)
	assert.Equal(t, http.StatusRequestTimeout, f.stalled(f.runner, "Content-Length: 100", "{"))
	id := f.post(f.runner, "PolicyService/Check", refund(`"args": {"amount": 240}`)).at("review.id")
	waited := f.post(f.runner, "PolicyService/WaitReview", fmt.Sprintf(`{"review_id": %q, "timeout": "0.5s"}`, id))
	assert.Equal(t, "REVIEW_STATUS_PENDING", waited.at("review.status"))
}

func TestClientCertificate_NamesARunner_ButNotForAnotherSitesPage(t *testing.T) {
	f := start(t, 0, func(config *server.Config) {
		principals := "principals: [{id: host, roles: [runner], certificates: [runner.example.org]}]"
		require.NoError(t, os.WriteFile(filepath.Join(config.DataDir, identity.FileName), []byte(principals), 0o600))
	})
	withCertificate := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.TLS = &tls.ConnectionState{
			VerifiedChains: [][]*x509.Certificate{
				{{DNSNames: []string{"runner.example.org"}, NotAfter: time.Now().Add(time.Hour)}},
			},
		}
		f.Mux.ServeHTTP(w, r)
	}))
	withCertificate.Listener = f.Admission.Listen(withCertificate.Listener)
	withCertificate.Start()
	defer withCertificate.Close()
	send := func(fetchSite string) (int, string) {
		request, err := http.NewRequest(http.MethodPost, withCertificate.URL+"/assent.v1.PolicyService/Check",
			strings.NewReader(refund(`"args": {"amount": 240}`)))
		require.NoError(t, err)
		request.Header.Set("Sec-Fetch-Site", fetchSite)
		resp, err := withCertificate.Client().Do(request)
		require.NoError(t, err)
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return resp.StatusCode, string(body)
	}
	_, body := send("")
	assert.Contains(t, body, `"runner":"host"`)
	status, _ := send("cross-site")
	assert.Equal(t, http.StatusForbidden, status)
}

func TestStoreFault_Is503_WithNoPermit(t *testing.T) {
	f := start(t, 0)
	require.NoError(t, f.Ledger.Close())
	r := f.post(f.runner, "PolicyService/Verify", refund(`"args": {"amount": 1}`))
	assert.Equal(t, http.StatusServiceUnavailable, r.status)
	assert.Equal(t, "STORE_UNAVAILABLE", r.at("reason"))
}
