package cli

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/assent-pdp/assent/pdp/internal/authoring/mcppolicy"
	"github.com/assent-pdp/assent/policies"
)

type policyInitCmd struct {
	Dir  string `arg:"" optional:"" default:"policies" help:"The folder to write. Default: ${default}."`
	Pack string `default:"starter" help:"The pack to copy."`
	fromMCP
	output
}

func (*policyInitCmd) Help() string {
	return "It overwrites nothing. Packs: " + strings.Join(policies.Names(), ", ") + ".\n\n" +
		example("assent policy init", "assent policy init cluster-policy --pack kubernetes",
			"assent policy init --from-mcp -- mcp-server-filesystem ./notes")
}

func (c *policyInitCmd) Run(ctx context.Context, line *kong.Context) error {
	files, notes, err := c.files(ctx, line.Args)
	if err != nil {
		return err
	}
	if err := files.Write(c.Dir); err != nil {
		return err
	}
	paths := each(files.Names(), func(name string) string { return filepath.Join(c.Dir, name) })
	if c.JSON {
		return printJSON(map[string]any{"files": paths, "notes": append([]string{}, notes...)})
	}
	p := newPage()
	p.field("Wrote", paths...)
	if len(notes) > 0 {
		p.field("Note", notes...)
	}
	p.field("Next", "edit "+filepath.Join(c.Dir, "data.yaml")+", then run `assent policy test "+c.Dir+"`")
	if c.FromMCP {
		p.field("Then",
			"push it, and give the agent `assent mcp --actor NAME --role "+mcppolicy.Role+" …` as its server")
	}
	return p.print()
}
