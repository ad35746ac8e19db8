package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/runner/mcp"
)

type mcpCmd struct {
	Command []string `arg:"" optional:"" help:"The MCP server's command, after --."`
	mcpUpstream
	Config string        `env:"ASSENT_MCP_CONFIG" placeholder:"FILE" help:"YAML that names each tool's resource, and the tool that reads its state."`
	Hold   time.Duration `env:"ASSENT_MCP_HOLD" default:"45s" help:"How long a call waits for review before it is answered with the link."`

	Actor      string   `group:"The agent:" placeholder:"ID" help:"Its id. Required."`
	Role       []string `group:"The agent:" help:"Its roles."`
	OnBehalfOf string   `group:"The agent:" placeholder:"ID" help:"The person it works for."`

	mcpListener
	connection
}

// mcpUpstream holds the flags that reach an MCP server over HTTP.
type mcpUpstream struct {
	Upstream string   `env:"ASSENT_MCP_UPSTREAM" placeholder:"URL" help:"The MCP server's streamable HTTP address, in place of a command."`
	Header   []string `env:"ASSENT_MCP_HEADER" sep:"none" placeholder:"'NAME: VALUE'" help:"A header to send to it. Prefer the variable, with a header on each line."`
}

// mcpListener holds the flags that serve agents over HTTP.
type mcpListener struct {
	Listen          string `group:"Over HTTP, in place of stdio:" env:"ASSENT_MCP_LISTEN" placeholder:"[HOST:]PORT" help:"Serve agents at /mcp. The host is 127.0.0.1 unless given."`
	ListenToken     string `group:"Over HTTP, in place of stdio:" env:"ASSENT_MCP_LISTEN_TOKEN" placeholder:"SECRET" help:"The bearer token that agents must send. Required; prefer the variable."`
	ListenCert      string `group:"Over HTTP, in place of stdio:" env:"ASSENT_MCP_LISTEN_CERT" placeholder:"FILE" help:"Serve TLS with this PEM certificate."`
	ListenKey       string `group:"Over HTTP, in place of stdio:" env:"ASSENT_MCP_LISTEN_KEY" placeholder:"FILE" help:"Its private key."`
	ListenPlaintext bool   `group:"Over HTTP, in place of stdio:" env:"ASSENT_MCP_LISTEN_PLAINTEXT" help:"Serve without TLS, even off this machine."`
}

func (*mcpCmd) Help() string {
	return "Give an agent this command in place of the server's own. It hides the tools that policy does not offer, " +
		"and lets a call through only with a permit. It needs a runner's token.\n\n" +
		example("assent mcp --actor notes-bot --role agent -- mcp-server-filesystem ./notes",
			"assent mcp --actor notes-bot --role agent --upstream https://example.com/mcp")
}

func (c *mcpCmd) Run(ctx context.Context) error {
	proxy, err := c.proxy()
	if err != nil {
		return err
	}
	var listener net.Listener
	if c.Listen != "" {
		if listener, err = c.listen(c.Token); err != nil {
			return err
		}
		defer listener.Close()
	}
	// An agent that hangs up must not kill the proxy before it has reported its calls.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	return c.as(ctx, identity.Runner, func(server *client.Client) error {
		proxy.Assent = server
		offered, err := proxy.Offered(ctx) // a wrong address or token is best found now
		if err != nil {
			return err
		}
		if len(offered.GetTools()) == 0 && !offered.GetUndeclared() {
			proxy.Logger.Warn("the policy offers this actor no tools: check --role, and which policy is active", "actor", c.Actor, "roles", c.Role)
		}
		if listener != nil {
			scheme := map[bool]string{false: "http", true: "https"}[c.ListenCert != ""]
			proxy.Logger.Info("serving", "url", scheme+"://"+listener.Addr().String()+mcp.Path)
			return proxy.Listen(ctx, listener, strings.TrimSpace(c.ListenToken))
		}
		return proxy.Serve(ctx, mcp.Stdio(os.Stdin, os.Stdout))
	})
}

func (c *mcpCmd) proxy() (proxy *mcp.Proxy, err error) {
	proxy = &mcp.Proxy{
		Actor:  mcp.Actor{ID: c.Actor, OnBehalfOf: c.OnBehalfOf, Roles: c.Role},
		Hold:   c.Hold,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, nil)),
	}
	if proxy.Upstream, err = c.dialer(c.Command); err != nil {
		return nil, err
	}
	switch {
	case c.Actor == "":
		return nil, errors.New("no actor: name the agent with --actor, and give its roles with --role")
	case c.Hold < 0:
		return nil, errors.New("--hold is negative: give a time such as 45s, or 0s to answer at once")
	case c.Config != "":
		proxy.Tools, err = mcp.ReadConfig(c.Config)
	}
	return proxy, err
}

func (u *mcpUpstream) dialer(command []string) (mcp.Dialer, error) {
	switch {
	case (len(command) == 0) == (u.Upstream == ""):
		return nil, errors.New("name one MCP server: its command after --, or its address with --upstream")
	case len(command) > 0 && len(u.Header) > 0:
		return nil, errors.New("--header is for a server at --upstream: a command takes variables")
	case len(command) > 0:
		return mcp.Command(command)
	}
	headers := http.Header{}
	for line := range strings.Lines(strings.TrimSpace(strings.Join(u.Header, "\n"))) {
		name, value, found := strings.Cut(strings.TrimSpace(line), ":")
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New("--header must be like 'Authorization: Bearer TOKEN'")
		}
		headers.Add(name, strings.TrimSpace(value))
	}
	return mcp.URL(u.Upstream, headers)
}

const minListenToken = 16

func (l *mcpListener) listen(runnerToken string) (net.Listener, error) {
	switch token := strings.TrimSpace(l.ListenToken); {
	case len(token) < minListenToken:
		return nil, fmt.Errorf("--listen needs a token of %d characters or more, since whoever calls the proxy acts as its actor\n"+
			"set ASSENT_MCP_LISTEN_TOKEN, as from `openssl rand -hex 32`, and give it to the agent", minListenToken)
	case token == strings.TrimSpace(runnerToken):
		return nil, errors.New("--listen-token is the runner's token, which the agent must not have: make another with `openssl rand -hex 32`")
	case (l.ListenCert == "") != (l.ListenKey == ""):
		return nil, errors.New("--listen-cert and --listen-key go together: give both")
	}
	host, port, err := net.SplitHostPort(l.Listen)
	if err != nil {
		host, port = "", l.Listen
	}
	address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, fmt.Errorf("--listen %q: write a port, or host:port", l.Listen)
	}
	var config *tls.Config
	if l.ListenCert != "" {
		certificate, err := readKeyPair(l.ListenCert, l.ListenKey)
		if err != nil {
			return nil, fmt.Errorf("--listen-cert and --listen-key: %w", err)
		}
		config = &tls.Config{Certificates: []tls.Certificate{certificate}}
	} else if !address.IP.IsLoopback() && !l.ListenPlaintext {
		return nil, fmt.Errorf("--listen %s would take tokens from the network in the clear\ngive --listen-cert and --listen-key, or --listen-plaintext on a network that you trust", l.Listen)
	}
	listener, err := net.Listen("tcp", address.String())
	if err != nil || config == nil {
		return listener, err
	}
	return tls.NewListener(listener, config), nil
}
