package routes

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

// session is what a browser keeps from signing in. It is empty if that was refused.
type session struct {
	cookies []*http.Cookie
	pageKey string
}

// reply is a response with no body.
type reply struct {
	status   int
	location *url.URL
	cookies  []*http.Cookie
}

func (r reply) isRefusal() bool {
	return r.status == http.StatusUnauthorized || r.status == http.StatusForbidden || (r.status == http.StatusSeeOther && r.location.Path == "/sign-in")
}

func (g *gate) walkRoutes(t *testing.T) {
	serving, err := g.AwaitLog(t.Context(), "serving")
	require.NoError(t, err)
	present, absent := g.split(routes)
	require.ElementsMatch(t, present, serving["routes"], "the table (A) and the server (B) differ")

	checked, err := g.Client(t, "till", pdptest.Runner).Policy.Check(t.Context(), &assentv1.CheckRequest{Call: pdptest.Refund("req-1", 240)})
	require.NoError(t, err)
	fill := strings.NewReplacer("{id}", checked.GetReview().GetId(), "{name}", "inbox.css", "{$}", "").Replace

	for _, who := range everyone {
		for _, pattern := range absent {
			assert.Equal(t, http.StatusNotFound, g.send(t, who, session{}, fill(pattern), routes[pattern]).status, "%s, which is off, with %s", pattern, who)
		}
		for _, pattern := range present {
			route := routes[pattern]
			got := g.send(t, who, session{}, fill(pattern), route)
			if route.bySession {
				assert.True(t, got.isRefusal(), "%s with %s and no session is %d", pattern, who, got.status)
				got = g.send(t, who, g.signIn(t, who), fill(pattern), route)
			}
			if slices.Contains(route.admits, who) {
				want := route.answers
				if want == nil {
					want = []int{http.StatusOK}
				}
				assert.Contains(t, want, got.status, "%s with %s", pattern, who)
			} else {
				assert.True(t, got.isRefusal(), "%s with %s is %d", pattern, who, got.status)
			}
		}
	}
}

func (g *gate) signIn(t *testing.T, who pdptest.Role) session {
	got := g.send(t, who, session{}, "POST /sign-in", routes["POST /sign-in"])
	return session{got.cookies, got.location.Query().Get("k")}
}

func (g *gate) send(t *testing.T, who pdptest.Role, s session, line string, route entrance) reply {
	method, path, _ := strings.Cut(line, " ")
	body, kind := "{}", "application/json"
	if route.bySession || route.form != "" {
		body = strings.ReplaceAll(route.form, "{token}", cmp.Or(g.tokens[who], "none")) + "&k=" + s.pageKey
		kind = "application/x-www-form-urlencoded"
	}
	if s.pageKey != "" {
		path += "?k=" + s.pageKey
	}
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+g.HTTPAddr+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", kind)
	if who != stranger {
		request.Header.Set("Authorization", "Bearer "+g.tokens[who])
	}
	for _, cookie := range s.cookies {
		request.AddCookie(cookie)
	}
	response, err := http.DefaultTransport.RoundTrip(request) // which follows no redirect
	require.NoError(t, err)
	defer response.Body.Close()
	location, err := url.Parse(response.Header.Get("Location"))
	require.NoError(t, err)
	return reply{response.StatusCode, location, response.Cookies()}
}
