// Package oidc authenticates people at an OpenID Connect provider: in a browser by the code flow, and
// on the API with a bearer token.
package oidc

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/assent-pdp/assent/pdp/internal/identity"
)

// Config holds a provider's settings.
type Config struct {
	Issuer   string
	ClientID string
	// ClientSecret is empty for a public client.
	ClientSecret string
	// Audience must be in a bearer token; ClientID if empty.
	Audience string
	// Scopes are asked for beside openid and email.
	Scopes []string
	// IDClaim is a person's id; "email" if empty.
	IDClaim string
	// GroupsClaim lists their groups; "groups" if empty.
	GroupsClaim string
	// Roles gives the groups whose members have each role. Everyone is in the group Everyone.
	Roles map[identity.Role][]string
	// LocalReviewers are reviewers in the principals file who have no other id at the provider.
	LocalReviewers []string
}

// Everyone is the group of all the people whom the provider authenticates.
const Everyone = "*"

// Provider is safe for concurrent use, once it is bound.
type Provider struct {
	config      Config
	client      *http.Client
	directory   *identity.Directory
	redirectURL string
	discovered  atomic.Pointer[gooidc.Provider]
}

// New checks the settings. The provider is first reached when it is needed, so that its outage
// cannot keep a server from starting.
func New(config Config) (*Provider, error) {
	config.Audience = cmp.Or(config.Audience, config.ClientID)
	config.IDClaim, config.GroupsClaim = cmp.Or(config.IDClaim, emailClaim), cmp.Or(config.GroupsClaim, "groups")
	issuer, err := url.Parse(config.Issuer)
	if err != nil || !isSecure(issuer) {
		return nil, fmt.Errorf("--oidc-issuer %q must be an https URL, like https://login.example.com", config.Issuer)
	}
	if config.ClientID == "" {
		return nil, errors.New("--oidc-issuer needs --oidc-client-id")
	}
	if config.IDClaim == "sub" && config.Audience != config.ClientID {
		return nil, errors.New("a provider may give one person another sub for each audience, and so two votes: " +
			"choose another --oidc-id-claim, or drop --oidc-audience")
	}
	if !slices.ContainsFunc(personRoles, func(role identity.Role) bool { return len(config.Roles[role]) > 0 }) {
		return nil, errors.New("nobody from --oidc-issuer would have a role: " +
			"name groups with --oidc-reviewers, --oidc-auditors or --oidc-admins")
	}
	return &Provider{config: config, client: &http.Client{Timeout: 10 * time.Second}}, nil
}

// isSecure accepts https, and plain http on loopback.
func isSecure(issuer *url.URL) bool {
	host := issuer.Hostname()
	loopback := host == "localhost" || net.ParseIP(host).IsLoopback()
	return issuer.Host != "" && (issuer.Scheme == "https" || issuer.Scheme == "http" && loopback)
}

// Bind supplies the settings that are known only once the server is listening.
// Call it before any other method.
func (p *Provider) Bind(directory *identity.Directory, redirectURL string) error {
	p.directory, p.redirectURL = directory, redirectURL
	if !p.HasReviewers() {
		return nil
	}
	return p.checkOneIDEach(directory.Listing())
}

func (p *Provider) discover(ctx context.Context) (*gooidc.Provider, error) {
	if found := p.discovered.Load(); found != nil {
		return found, nil
	}
	found, err := gooidc.NewProvider(gooidc.ClientContext(ctx, p.client), p.config.Issuer)
	if err != nil {
		return nil, fmt.Errorf("the identity provider's settings could not be read: %.300s", err.Error())
	}
	p.discovered.CompareAndSwap(nil, found)
	return p.discovered.Load(), nil
}

// Authenticate checks a bearer token's signature, issuer, audience and expiry.
func (p *Provider) Authenticate(ctx context.Context, token string) (*identity.Principal, error) {
	verified, err := p.verify(ctx, token, p.config.Audience)
	if err != nil {
		return nil, err
	}
	return p.personIn(verified)
}

func (p *Provider) verify(ctx context.Context, token, audience string) (*gooidc.IDToken, error) {
	provider, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	return provider.Verifier(&gooidc.Config{ClientID: audience}).Verify(ctx, token)
}

func (p *Provider) flow(ctx context.Context) (*oauth2.Config, error) {
	provider, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	return &oauth2.Config{
		ClientID:     p.config.ClientID,
		ClientSecret: p.config.ClientSecret,
		Endpoint:     provider.Endpoint(),
		RedirectURL:  p.redirectURL,
		Scopes:       append([]string{gooidc.ScopeOpenID, "email"}, p.config.Scopes...),
	}, nil
}

// derive gives an attempt's state, nonce or PKCE verifier, so that none of them reveals the others.
func derive(secret, purpose string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(purpose))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// AuthorizationURL starts the code flow for the attempt with this secret.
func (p *Provider) AuthorizationURL(ctx context.Context, secret string) (string, error) {
	flow, err := p.flow(ctx)
	if err != nil {
		return "", err
	}
	return flow.AuthCodeURL(derive(secret, "state"), gooidc.Nonce(derive(secret, "nonce")),
		oauth2.S256ChallengeOption(derive(secret, "verifier"))), nil
}

var errOtherAttempt = errors.New("that answer belongs to another sign-in: start again")

// Callback finishes the code flow for the attempt with this secret.
func (p *Provider) Callback(ctx context.Context, secret string, query url.Values) (*identity.Principal, error) {
	if !hmac.Equal([]byte(query.Get("state")), []byte(derive(secret, "state"))) {
		return nil, errOtherAttempt
	}
	if query.Has("error") {
		return nil, fmt.Errorf("the identity provider did not sign you in: %.300s",
			cmp.Or(query.Get("error_description"), query.Get("error")))
	}
	flow, err := p.flow(ctx)
	if err != nil {
		return nil, err
	}
	verifier := oauth2.VerifierOption(derive(secret, "verifier"))
	tokens, err := flow.Exchange(gooidc.ClientContext(ctx, p.client), query.Get("code"), verifier)
	if err != nil {
		return nil, fmt.Errorf("the identity provider did not finish the sign-in: %.300s", err.Error())
	}
	raw, _ := tokens.Extra("id_token").(string) // an absent one fails to verify
	verified, err := p.verify(ctx, raw, p.config.ClientID)
	if err != nil {
		return nil, fmt.Errorf("the identity provider's ID token was refused: %w", err)
	}
	if verified.Nonce != derive(secret, "nonce") {
		return nil, errOtherAttempt
	}
	return p.personIn(verified)
}
