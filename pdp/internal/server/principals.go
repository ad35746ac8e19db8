package server

import "github.com/assent-pdp/assent/pdp/internal/identity"

// FirstPrincipal is a principal that AddFirstPrincipals made. Its id is the name of its role.
type FirstPrincipal struct {
	Role  identity.Role
	Token string
}

// AddFirstPrincipals adds a principal for each role, if the data folder has none at all. Tokens cannot be
// read back later, so after an error it still returns those that it made.
func (s *Server) AddFirstPrincipals() (added []FirstPrincipal, _ error) {
	if principals, err := identity.List(s.config.DataDir); err != nil || len(principals) > 0 {
		return nil, err
	}
	for _, roles := range [][]identity.Role{
		{identity.Runner},
		{identity.Reviewer},
		{identity.Auditor},
		{identity.Admin, identity.Auditor}, // an admin reads the log to see what a new policy would change
	} {
		role := roles[0]
		if role == identity.Reviewer && s.OIDC != nil {
			continue // whoever held its token could vote a second time by signing in at the provider
		}
		token, err := identity.AddToken(s.config.DataDir, string(role), roles, nil)
		if err != nil {
			return added, err
		}
		added = append(added, FirstPrincipal{role, token})
	}
	return added, nil
}
