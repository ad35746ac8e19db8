package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"text/tabwriter"
	"time"

	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/internal/service"
)

type serveCmd struct {
	Data           string `default:"./assent-data" placeholder:"DIR" help:"The data folder: ledger, keys and principals. It is made on the first start."`
	Database       string `placeholder:"URL" help:"Keep the ledger in this PostgreSQL database, which replicas may share, and not in the data folder."`
	Policies       string `placeholder:"DIR" help:"A policy folder, activated whenever it changes. Without it the ledger's policy holds, or on a new ledger the starter."`
	Listen         string `default:"127.0.0.1:7410" help:"The gRPC address."`
	HTTP           string `default:"127.0.0.1:7411" name:"http" help:"The HTTP address: the inbox and the other HTTP doors."`
	PublicURL      string `name:"public-url" placeholder:"URL" help:"Where people reach the HTTP address, for links. Default: that address."`
	AllowPlaintext bool   `help:"Serve an address other than loopback without TLS."`
	LogFormat      string `default:"text" enum:"text,json" help:"The form of the server's own output: text or json."`

	TLS       serveTLS       `embed:"" group:"TLS" prefix:"tls-"`
	Limits    serveLimits    `embed:"" group:"Limits"`
	Inbox     serveInbox     `embed:"" group:"Inbox"`
	Notify    serveNotify    `embed:"" group:"Notifications"`
	PolicyKey servePolicyKey `embed:"" group:"Signed policies"`
	Observe   serveObserve   `embed:"" group:"Metrics and traces"`
	Doors     serveDoors     `embed:"" group:"Other protocols"`
}

type serveTLS struct {
	Cert     string `placeholder:"FILE" help:"The certificate chain for both addresses, in PEM. It is reloaded when it changes."`
	Key      string `placeholder:"FILE" help:"Its key."`
	ClientCA string `name:"client-ca" placeholder:"FILE" help:"Know runners by client certificates that these authorities have signed."`
}

type serveLimits struct {
	MaxCallBytes        int           `default:"1048576" help:"The largest call."`
	MaxDepth            int           `default:"64" help:"The deepest nesting in a call."`
	EvalTimeout         time.Duration `default:"100ms" help:"The longest that policy may take over a call, which is then denied."`
	MaxPendingPerActor  int64         `default:"1000" help:"The most pending reviews for one actor."`
	MaxPendingPerRunner int64         `default:"100000" help:"The most pending reviews for one runner."`
	PermitTTL           time.Duration `default:"30s" name:"permit-ttl" help:"How long a permit lasts."`
}

func (l *serveLimits) Validate() error {
	if min(int64(l.MaxCallBytes), int64(l.MaxDepth), int64(l.EvalTimeout), l.MaxPendingPerActor, l.MaxPendingPerRunner, int64(l.PermitTTL)) <= 0 {
		return errors.New("every limit must be above zero")
	}
	return nil
}

func (*serveCmd) Help() string {
	return `Examples:

	assent serve
	assent serve --data /var/lib/assent --policies ./policies`
}

func (c *serveCmd) Run(ctx context.Context) error {
	server.PaceCollector()
	config, err := c.config(ctx)
	if err != nil {
		return err
	}
	s, err := server.Start(ctx, config)
	if err != nil {
		return err
	}
	if err := c.welcome(os.Stdout, s.Addr); err != nil {
		return errors.Join(err, s.Close())
	}
	config.Logger.Info("serving", "grpc", s.Addr, "http", s.HTTPAddr, "policy", s.Ledger.Active().Version)

	select {
	case <-ctx.Done():
	case err = <-s.Failed():
	}
	config.Logger.Info("stopping")
	return errors.Join(err, s.Close())
}

func (c *serveCmd) config(ctx context.Context) (server.Config, error) {
	var output slog.Handler = slog.NewTextHandler(os.Stderr, nil)
	if c.LogFormat == "json" {
		output = slog.NewJSONHandler(os.Stderr, nil)
	}
	config := server.Config{
		DataDir:        c.Data,
		Database:       c.Database,
		TLS:            server.TLSFiles(c.TLS),
		Listen:         c.Listen,
		HTTP:           c.HTTP,
		PublicURL:      c.PublicURL,
		AllowPlaintext: c.AllowPlaintext,
		Logger:         slog.New(output),
		Ledger: ledger.Config{Limits: approval.Limits{
			PendingPerActor:  c.Limits.MaxPendingPerActor,
			PendingPerRunner: c.Limits.MaxPendingPerRunner,
			PermitTTL:        c.Limits.PermitTTL,
		}},
		Service: service.Config{
			PolicyDir:   c.Policies,
			CallLimits:  call.Limits{Bytes: c.Limits.MaxCallBytes, Depth: c.Limits.MaxDepth},
			EvalTimeout: c.Limits.EvalTimeout,
		},
	}
	err := c.Limits.Validate()
	for _, part := range []interface {
		configure(context.Context, *server.Config) error
	}{&c.Inbox, &c.Notify, &c.PolicyKey, &c.Observe} {
		err = errors.Join(err, part.configure(ctx, &config))
	}
	c.Doors.configure(&config, c.Observe.observer)
	return config, err
}

const firstCall = `{"call": {"request_id": "req-1", "actor": {"id": "agent-a", "roles": ["support"]}, ` +
	`"tool": "create_refund", "resource": "invoice-42", "args": {"amount": 240}, "state": {"status": "paid", "dispute_hold": false}}}`

// welcome gives a data folder with no principals one of each role, and prints their tokens.
func (c *serveCmd) welcome(out io.Writer, addr string) error {
	if principals, err := identity.List(c.Data); err != nil || len(principals) > 0 {
		return err
	}
	fmt.Fprint(out, "There were no principals, so here are the first. Their tokens are shown only this once.\n\n")
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	tokens := map[identity.Role]string{}
	for _, roles := range [][]identity.Role{
		{identity.Runner},
		{identity.Reviewer},
		{identity.Auditor},
		{identity.Admin, identity.Auditor}, // to see from the log what a policy would change
	} {
		if roles[0] == identity.Reviewer && c.Inbox.Issuer != "" {
			continue // whoever held its token could vote a second time by signing in
		}
		token, err := identity.AddToken(c.Data, string(roles[0]), roles, nil)
		if err != nil {
			return errors.Join(err, table.Flush())
		}
		tokens[roles[0]] = token
		fmt.Fprintf(table, "  %s\t%s\n", roles[0], token)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	plaintext, useTLS := "-plaintext ", ""
	if c.TLS.Cert != "" {
		plaintext, useTLS = "", " --tls"
	}
	_, err := fmt.Fprintf(out, `
Ask about a refund, from another terminal in this folder:

  echo '%[1]s' | ASSENT_TOKEN=%[2]s %[3]s check --addr %[4]s%[5]s

Or with any gRPC client:

  grpcurl %[6]s-H 'authorization: Bearer %[2]s' -d '%[1]s' %[4]s assent.v1.PolicyService/Check

`, firstCall, tokens[identity.Runner], os.Args[0], addr, useTLS, plaintext)
	return err
}
