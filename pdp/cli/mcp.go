package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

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
	var listener *mcp.Listener
	if c.Listen != "" {
		config := mcp.ListenConfig{
			Addr: c.Listen, Token: c.ListenToken,
			CertFile: c.ListenCert, KeyFile: c.ListenKey, Plaintext: c.ListenPlaintext,
		}
		if listener, err = config.Open(c.Token); err != nil {
			return err
		}
		defer listener.Close()
	}
	return c.as(ctx, identity.Runner, func(server *client.Client) error {
		proxy.Assent = server
		return proxy.Run(ctx, listener)
	})
}

func (c *mcpCmd) proxy() (proxy *mcp.Proxy, err error) {
	proxy = &mcp.Proxy{
		Actor:  mcp.Actor{ID: c.Actor, OnBehalfOf: c.OnBehalfOf, Roles: c.Role},
		Hold:   c.Hold,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, nil)),
	}
	if proxy.Upstream, err = mcp.NewDialer(c.Command, c.Upstream, c.Header); err != nil {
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
