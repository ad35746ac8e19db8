package pdptest

import (
	"github.com/assent-pdp/assent/pdp/internal/api/authzen"
	grpcapi "github.com/assent-pdp/assent/pdp/internal/api/grpc"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/identity/oidc"
	"github.com/assent-pdp/assent/pdp/internal/identity/oidc/oidctest"
	"github.com/assent-pdp/assent/pdp/internal/inbox"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore/pgtest"
	"github.com/assent-pdp/assent/pdp/internal/server"
)

// What tests outside pdp need of its internal packages.
type (
	Role          = identity.Role
	Principal     = identity.Principal
	Postgres      = pgtest.Server
	Config        = server.Config
	RunningServer = server.Server
	Door          = server.Door
	OIDCConfig    = oidc.Config
	InboxConfig   = inbox.Config
	InboxProvider = inbox.Provider
)

// What tests outside pdp need of its internal packages.
const (
	Runner           = identity.Runner
	Reviewer         = identity.Reviewer
	Auditor          = identity.Auditor
	Admin            = identity.Admin
	TokenPrefix      = identity.TokenPrefix
	PrincipalsFile   = identity.FileName
	OIDCClientID     = oidctest.ClientID
	OIDCClientSecret = oidctest.ClientSecret
	LedgerFile       = server.LedgerFile
	AuthZENPath      = authzen.EvaluationPath
	CallbackPath     = inbox.CallbackPath
)

// What tests outside pdp need of its internal packages.
var (
	AddToken        = identity.AddToken
	RemovePrincipal = identity.RemovePrincipal
	StartPostgres   = pgtest.Start
	StartOIDC       = oidctest.Start
	OIDCPerson      = oidctest.Person
	PaceCollector   = server.PaceCollector
	OpenBareSQLite  = sqlstore.OpenBareSQLite
	Transport       = grpcapi.Transport
	DefaultLimits   = call.DefaultLimits
	NewOIDC         = oidc.New
	MountInbox      = inbox.Mount
	Serve           = server.Start
)
