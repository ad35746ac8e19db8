package oidc

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	gooidc "github.com/coreos/go-oidc/v3/oidc"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/identity"
)

const emailClaim = "email"

// personRoles are the roles that a provider can give: never runner.
var personRoles = []identity.Role{identity.Admin, identity.Auditor, identity.Reviewer}

func (p *Provider) personIn(token *gooidc.IDToken) (*identity.Principal, error) {
	var claims map[string]any
	if err := token.Claims(&claims); err != nil {
		return nil, err
	}
	id, _ := claims[p.config.IDClaim].(string)
	if id == "" {
		return nil, fmt.Errorf("the token has no %s claim to name you by: see --oidc-id-claim and --oidc-scopes",
			p.config.IDClaim)
	}
	if p.config.IDClaim == emailClaim {
		verified := claims["email_verified"]
		if verified != true && verified != "true" {
			return nil, fmt.Errorf("the identity provider has not verified the address %+.80q: verify it there", id)
		}
		if !isAddress(id) {
			return nil, fmt.Errorf("%+.80q is not an email address in ASCII, so it could pass for another", id)
		}
		id = strings.ToLower(id)
	}
	groups, ok := texts(claims[p.config.GroupsClaim])
	if !ok {
		return nil, fmt.Errorf("the token's %s claim is not a list of names: see --oidc-groups-claim",
			p.config.GroupsClaim)
	}
	return p.person(id, groups)
}

func isAddress(id string) bool {
	return strings.Contains(id, "@") && !strings.ContainsFunc(id, func(r rune) bool { return r > unicode.MaxASCII })
}

// texts reads a claim that is absent, one string, or a list of them.
func texts(claim any) (_ []string, ok bool) {
	items, isList := claim.([]any)
	if !isList && claim != nil {
		items = []any{claim}
	}
	names := make([]string, len(items))
	for i, item := range items {
		names[i], ok = item.(string)
		if !ok {
			return nil, false
		}
	}
	slices.Sort(names)
	return slices.Clip(slices.Compact(names)), true
}

// Current gives a voter under the current settings and principals. Their groups are those recorded
// with the vote, because a provider reports groups only at sign-in.
func (p *Provider) Current(vote *assentv1.Vote) *identity.Principal {
	if vote.GetIssuer() != p.config.Issuer {
		return nil
	}
	who, _ := p.person(vote.GetReviewer(), vote.GetGroups())
	return who
}

// HasReviewers reports whether anyone gets the reviewer role from the provider.
func (p *Provider) HasReviewers() bool { return len(p.config.Roles[identity.Reviewer]) > 0 }

// CouldName reports whether a person from the provider could have this id.
func (p *Provider) CouldName(id string) bool {
	return p.config.IDClaim != emailClaim || isAddress(id) && id == strings.ToLower(id)
}

func (p *Provider) person(id string, groups []string) (*identity.Principal, error) {
	who := &identity.Principal{ID: id, Groups: groups, Issuer: p.config.Issuer}
	isMember := func(group string) bool { return group == Everyone || slices.Contains(groups, group) }
	for _, role := range personRoles {
		if slices.ContainsFunc(p.config.Roles[role], isMember) {
			who.Roles = append(who.Roles, role)
		}
	}
	if len(who.Roles) == 0 {
		return nil, fmt.Errorf("%+.80q is in no group that has a role in Assent: ask whoever runs it for one", id)
	}
	if err := who.Validate(); err != nil {
		return nil, err
	}
	local := p.directory.Listing()
	for _, other := range local {
		if strings.EqualFold(other.GetId(), id) && has(other, identity.Runner) {
			return nil, fmt.Errorf("%q is the id of a runner, which no person can take", id)
		}
	}
	if who.Has(identity.Reviewer) {
		if err := p.checkOneIDEach(local); err != nil {
			return nil, err
		}
	}
	return who, nil
}

// checkOneIDEach keeps a person with a token and a sign-in from counting as two voters. Votes are
// counted by id, so a reviewer in the file must have the id that the provider would give them.
func (p *Provider) checkOneIDEach(local []*assentv1.Principal) error {
	for _, other := range local {
		id := other.GetId()
		sameID := p.config.IDClaim == emailClaim && isAddress(id)
		if has(other, identity.Reviewer) && !sameID && !slices.Contains(p.config.LocalReviewers, id) {
			return fmt.Errorf("the reviewer %q in %s could also sign in at the identity provider "+
				"under another id, and vote twice: remove them, give them their id there, "+
				"or if they have no other, name them in --oidc-local-reviewers", id, identity.FileName)
		}
	}
	return nil
}

func has(principal *assentv1.Principal, role identity.Role) bool {
	return slices.Contains(principal.GetRoles(), string(role))
}
