package cli

import (
	"context"

	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/identity/oidc"
	"github.com/assent-pdp/assent/pdp/internal/inbox"
	"github.com/assent-pdp/assent/pdp/internal/server"
)

type serveInbox struct {
	Issuer         string   `name:"oidc-issuer" placeholder:"URL" help:"Let people sign in at this OpenID Connect provider."`
	ClientID       string   `name:"oidc-client-id" placeholder:"ID" help:"Assent's client there. Its redirect URL is the public URL with /sign-in/callback."`
	ClientSecret   string   `name:"oidc-client-secret" placeholder:"TEXT" help:"That client's secret, if any. Prefer the variable: other users can see flags."`
	Audience       string   `name:"oidc-audience" placeholder:"TEXT" help:"The audience of bearer tokens on the API. Default: the client id."`
	Scopes         []string `name:"oidc-scopes" placeholder:"SCOPE" help:"Scopes to ask for beside openid and email, such as groups."`
	IDClaim        string   `name:"oidc-id-claim" placeholder:"NAME" help:"The claim that is a person's id. Default: email, which must be verified."`
	GroupsClaim    string   `name:"oidc-groups-claim" placeholder:"NAME" help:"The claim that lists their groups. Default: groups."`
	Reviewers      []string `name:"oidc-reviewers" placeholder:"GROUP" help:"The groups whose members are reviewers; * is everyone."`
	Auditors       []string `name:"oidc-auditors" placeholder:"GROUP" help:"The groups whose members are auditors."`
	Admins         []string `name:"oidc-admins" placeholder:"GROUP" help:"The groups whose members are admins."`
	LocalReviewers []string `name:"oidc-local-reviewers" placeholder:"ID" help:"Reviewers in the principals file who have no other id at the provider."`
}

func (c *serveInbox) configure(_ context.Context, config *server.Config) error {
	provider, err := c.provider()
	if err != nil {
		return err
	}
	var pages inbox.Config
	if provider != nil {
		config.Service.Provider, pages.Provider = provider, provider
		config.Doors = append(config.Doors, func(_ context.Context, s *server.Server) error {
			return provider.Bind(s.Directory, s.PublicURL+inbox.CallbackPath)
		})
	}
	config.Doors = append(config.Doors, func(_ context.Context, s *server.Server) error {
		pages.Service, pages.Key, pages.PublicURL = s.Service, s.Key, s.PublicURL
		s.Logger.Info("the inbox is open: `assent review open` signs you in", "url", s.PublicURL)
		return inbox.Mount(s.Mux, pages)
	})
	return nil
}

// provider gives nil if OIDC is off.
func (c *serveInbox) provider() (*oidc.Provider, error) {
	if c.Issuer == "" && c.ClientID == "" {
		return nil, nil
	}
	return oidc.New(oidc.Config{
		Issuer: c.Issuer, ClientID: c.ClientID, ClientSecret: c.ClientSecret, Audience: c.Audience, Scopes: c.Scopes,
		IDClaim: c.IDClaim, GroupsClaim: c.GroupsClaim, LocalReviewers: c.LocalReviewers,
		Roles: map[identity.Role][]string{identity.Reviewer: c.Reviewers, identity.Auditor: c.Auditors, identity.Admin: c.Admins},
	})
}
