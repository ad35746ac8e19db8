package server

import "github.com/assent-pdp/assent/pdp/internal/identity"

// FirstPrincipal is a principal that AddFirstPrincipals made. Its id is the name of its role.
type FirstPrincipal struct {
	Role  identity.Role
	Token string
}

// AddFirstPrincipals adds a principal for each role, if the data folder has none at all. It stores them only once show
// has returned.
func (s *Server) AddFirstPrincipals(show func([]FirstPrincipal) error) error {
	var principals []identity.Principal
	for _, roles := range [][]identity.Role{
		{identity.Runner},
		{identity.Reviewer},
		{identity.Auditor},
		{identity.Admin, identity.Auditor}, // an admin reads the log to see what a new policy would change
	} {
		if roles[0] == identity.Reviewer && s.OIDC != nil {
			continue // whoever held its token could vote a second time by signing in at the provider
		}
		principals = append(principals, identity.Principal{ID: string(roles[0]), Roles: roles})
	}
	return identity.AddFirst(s.config.DataDir, principals, func(tokens []string) error {
		first := make([]FirstPrincipal, len(tokens))
		for i, token := range tokens {
			first[i] = FirstPrincipal{principals[i].Roles[0], token}
		}
		return show(first)
	})
}
