package server_test

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/identity/oidc"
	"github.com/assent-pdp/assent/pdp/internal/identity/oidc/oidctest"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func callWith(t *testing.T, s *pdptest.Server, token string) error {
	_, err := assentv1.NewAuditServiceClient(s.Conn(token)).GetStatus(t.Context(), &assentv1.GetStatusRequest{})
	return err
}

func TestOutput_BadTokens_AreNamedByIDAndAddress_AtALimitedRate(t *testing.T) {
	var output pdptest.Output
	s := pdptest.Start(t, pdptest.Frozen, output.Capture)
	require.NoError(t, callWith(t, s, s.Token("ada", identity.Auditor)))
	require.Error(t, callWith(t, s, ""))
	assert.Empty(t, output.String())

	const token = "assent_removed-last-week"
	for range 25 {
		require.Error(t, callWith(t, s, token))
	}
	assert.Equal(t, 10, strings.Count(output.String(), `"token_id":"`+identity.HashOf(token).ID()))

	s.Advance(10 * time.Second)
	resp, err := http.PostForm(s.PublicURL+"/sign-in", url.Values{"credential": {"my password"}})
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	assert.Regexp(t, `"msg":"a credential was refused","cause":"[^"]+","from":"127.0.0.1:\d+","omitted":15}\n$`,
		output.String())
	assert.NotContains(t, output.String(), token)
	assert.NotContains(t, output.String(), "my password")
}

func TestOutput_RefusedAtTheProvider_SaysWhy_WithTextKeptAsText(t *testing.T) {
	var output pdptest.Output
	provider := oidctest.Start(t)
	s := pdptest.Start(t, output.Capture, func(config *pdptest.Config) {
		config.OIDC = &oidc.Config{
			Issuer: provider.URL, ClientID: oidctest.ClientID, ClientSecret: oidctest.ClientSecret,
			Roles: map[identity.Role][]string{identity.Reviewer: {"finance"}},
		}
	})
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	browser := &http.Client{Jar: jar}
	visit := func(path string) (location string) {
		resp, err := browser.Get(s.PublicURL + path)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		return resp.Header.Get("Location")
	}

	outsider := oidctest.Person("kim@example.com", "sales")
	provider.SignsIn(outsider)
	visit("/sign-in/provider")
	assert.Regexp(t, `a sign-in at the identity provider failed.*kim@example.com.* is in no group`, output.String())

	token := provider.Token(outsider)
	require.Error(t, callWith(t, s, token))
	assert.Regexp(t, `a credential was refused.*kim@example.com`, output.String())
	assert.NotContains(t, output.String(), token)

	browser.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	atProvider, err := url.Parse(visit("/sign-in/provider"))
	require.NoError(t, err)
	answer := url.Values{"state": {atProvider.Query().Get("state")}, "error": {"denied\u202e\x1b[2J"}}
	visit("/sign-in/callback?" + answer.Encode())
	assert.Regexp(t, `did not sign you in: denied.*U\+202E`, output.String())
	assert.NotContains(t, output.String(), "\u202e")
}
