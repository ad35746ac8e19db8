// Package oidctest is an OpenID Connect provider on loopback, for tests.
package oidctest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"
)

// The one client that a provider knows.
const (
	ClientID     = "assent"
	ClientSecret = "client-secret"
)

// Claims are added to a token's default issuer, audience and expiry, and may replace them.
type Claims = map[string]any

// Person gives the claims of someone with a verified address.
func Person(email string, groups ...string) Claims {
	return Claims{"email": email, "email_verified": true, "groups": groups}
}

// Provider demands the client's secret and PKCE, and takes each code once.
type Provider struct {
	*httptest.Server

	t      testing.TB
	key    *ecdsa.PrivateKey
	mu     sync.Mutex
	person Claims
	codes  map[string]url.Values // the authorization request for each code
}

// Start starts a provider that stops when its test ends.
func Start(t testing.TB) *Provider {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	mux := http.NewServeMux()
	p := &Provider{Server: httptest.NewServer(mux), t: t, key: key, codes: map[string]url.Values{}}
	t.Cleanup(p.Close)
	mux.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, Claims{
			"issuer":                                p.URL,
			"authorization_endpoint":                p.URL + "/authorize",
			"token_endpoint":                        p.URL + "/token",
			"jwks_uri":                              p.URL + "/keys",
			"id_token_signing_alg_values_supported": []jose.SignatureAlgorithm{jose.ES256},
		})
	})
	mux.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public()}}})
	})
	mux.HandleFunc("GET /authorize", p.authorize)
	mux.HandleFunc("POST /token", p.exchange)
	return p
}

// SignsIn sets the person whom the next browser is signed in as.
func (p *Provider) SignsIn(person Claims) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.person = person
}

// Token signs the claims. Later ones win.
func (p *Provider) Token(claims ...Claims) string {
	all := Claims{"iss": p.URL, "aud": ClientID, "sub": "subject-1", "exp": time.Now().Add(time.Hour).Unix()}
	for _, more := range claims {
		maps.Copy(all, more)
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: p.key}, nil)
	assert.NoError(p.t, err)
	token, err := jwt.Signed(signer).Claims(all).Serialize()
	assert.NoError(p.t, err)
	return token
}

func (p *Provider) authorize(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	asked, code := r.URL.Query(), rand.Text()
	p.codes[code] = asked
	query := url.Values{"code": {code}, "state": {asked.Get("state")}}
	http.Redirect(w, r, asked.Get("redirect_uri")+"?"+query.Encode(), http.StatusFound)
}

func (p *Provider) exchange(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	asked := p.codes[r.FormValue("code")]
	delete(p.codes, r.FormValue("code"))
	id, secret, _ := r.BasicAuth()
	if id != ClientID || secret != ClientSecret || asked.Get("redirect_uri") != r.FormValue("redirect_uri") ||
		asked.Get("code_challenge_method") != "S256" ||
		asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
		reply(w, http.StatusBadRequest, Claims{"error": "invalid_grant"})
		return
	}
	reply(w, http.StatusOK, Claims{
		"access_token": rand.Text(),
		"token_type":   "Bearer",
		"id_token":     p.Token(Claims{"nonce": asked.Get("nonce")}, p.person),
	})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client reports a failed read
}
