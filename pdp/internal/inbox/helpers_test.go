package inbox_test

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func start(t testing.TB, options ...func(*server.Config)) *pdptest.Server {
	return pdptest.Start(t, options...)
}

func propose(t testing.TB, s *pdptest.Server, c *assentv1.Call) *assentv1.Review {
	t.Helper()
	resp, err := s.Runner("runner").Check(t.Context(), &assentv1.CheckRequest{Call: c})
	require.NoError(t, err)
	require.NotNil(t, resp.GetReview(), resp.GetReasons())
	return resp.GetReview()
}

// visitor is a browser without scripts. It does not follow redirects.
type visitor struct {
	t      testing.TB
	base   string
	client *http.Client
	header http.Header
	key    string
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (r reply) location() string { return r.header.Get("Location") }

// find gives the first group of a pattern's first match, or "".
func (r reply) find(pattern string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(r.body); match != nil {
		return html.UnescapeString(match[1])
	}
	return ""
}

func newVisitor(t testing.TB, s *pdptest.Server) *visitor {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	transport := new(http.Transport)
	t.Cleanup(transport.CloseIdleConnections)
	return &visitor{t: t, base: "http://" + s.HTTPAddr, header: http.Header{}, client: &http.Client{
		Jar:           jar,
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func signedIn(t testing.TB, s *pdptest.Server, id string, groups ...string) *visitor {
	t.Helper()
	v := newVisitor(t, s)
	require.Equal(t, http.StatusSeeOther, v.signIn(s.Token(id, identity.Reviewer, groups...), "/").status)
	return v
}

func (v *visitor) signIn(credential, next string) reply {
	r := v.post("/sign-in", url.Values{"credential": {credential}, "next": {next}})
	to, err := url.Parse(r.location())
	require.NoError(v.t, err)
	v.key = to.Query().Get("k")
	return r
}

func (v *visitor) get(address string) reply { return v.send(http.MethodGet, address, nil) }

func (v *visitor) post(address string, form url.Values) reply {
	if !form.Has("k") {
		form.Set("k", v.key)
	}
	return v.send(http.MethodPost, address, form)
}

func (v *visitor) send(method, address string, form url.Values) reply {
	v.t.Helper()
	request, err := http.NewRequest(method, v.base+address, strings.NewReader(form.Encode()))
	require.NoError(v.t, err)
	query := request.URL.Query()
	query.Set("k", v.key)
	request.URL.RawQuery, request.Header = query.Encode(), v.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := v.client.Do(request)
	require.NoError(v.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(v.t, err)
	return reply{resp.StatusCode, resp.Header, string(body)}
}

func (v *visitor) isSignedIn() bool { return v.get("/").status == http.StatusOK }

// approve sends a review's form, with pairs of names and values changed.
func (v *visitor) approve(r *assentv1.Review, changed ...string) reply {
	form := url.Values{"answer": {"approve"}, "digest": {r.GetDigest()}, "rationale": {"Looks right."}}
	for i := 0; i < len(changed); i += 2 {
		form.Set(changed[i], changed[i+1])
	}
	return v.post("/reviews/"+r.GetId(), form)
}

// current reads a review as it is now, or its successor if it has one.
func current(t testing.TB, s *pdptest.Server, r *assentv1.Review) *assentv1.Review {
	t.Helper()
	for id := r.GetId(); id != ""; id = r.GetNextReviewId() {
		stored, err := s.Ledger.Review(t.Context(), id)
		require.NoError(t, err)
		r = stored.Shown
	}
	return r
}
