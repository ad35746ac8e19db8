package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/assent-pdp/assent/pdp/internal/authoring/mcppolicy"
	"github.com/assent-pdp/assent/pdp/internal/authoring/scaffold"
	"github.com/assent-pdp/assent/pdp/internal/runner/mcp"
	"github.com/assent-pdp/assent/policies"
)

// fromMCP holds what `policy init` needs to ask an MCP server for its tools.
type fromMCP struct {
	Command []string `arg:"" optional:"" help:"With --from-mcp, the server's command after --, or its URL."`
	FromMCP bool     `name:"from-mcp" help:"List an MCP server's tools and their schemas, each under review."`
	mcpUpstream
}

// files gives what to write, from a pack or from an MCP server. It needs the whole command line to see where
// the "--" was.
func (c *policyInitCmd) files(ctx context.Context, line []string) (_ scaffold.Files, notes []string, _ error) {
	switch {
	case !c.FromMCP && (len(c.Command) > 0 || slices.Contains(line, "--") || slices.Contains(line, "--upstream")):
		return nil, nil, errors.New("name one folder: a server's command or URL needs --from-mcp")
	case !c.FromMCP:
		files, err := scaffold.FromPack(c.Pack)
		return files, nil, err
	case c.Pack != policies.Starter:
		return nil, nil, errors.New("--from-mcp builds on the starter: leave out --pack")
	}
	// The parser takes the first argument for the folder, even if it is the server's command or URL.
	dashes := slices.Index(line, "--")
	if dashes >= 0 && len(line[dashes+1:]) > len(c.Command) || isURL(c.Dir) {
		c.Dir, c.Command = "policies", append([]string{c.Dir}, c.Command...)
	}
	switch {
	case len(c.Command) == 1 && isURL(c.Command[0]):
		c.Upstream, c.Command = c.Command[0], nil
	case len(c.Command) > 0 && (dashes < 0 || len(line[dashes+1:]) != len(c.Command)):
		return nil, nil, errors.New("put -- before the server's command, and at most a folder before that")
	}
	dial, err := mcp.NewDialer(c.Command, c.Upstream, c.Header)
	if err != nil {
		return nil, nil, err
	}
	tools, err := mcppolicy.ListTools(ctx, dial(), version())
	if err != nil {
		return nil, nil, err
	}
	return mcppolicy.Files(tools)
}

func isURL(word string) bool {
	return strings.HasPrefix(word, "http://") || strings.HasPrefix(word, "https://")
}
