package cli

import (
	"context"
	"os"

	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/atomicfile"
	"github.com/assent-pdp/assent/pdp/internal/audit"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

type auditExportCmd struct {
	File string `arg:"" default:"-" help:"A new file, for its owner only. Default: standard output."`
	connection
}

func (*auditExportCmd) Help() string {
	return "The first line is a checkpoint, and each line after it an entry.\n\n" +
		example("assent audit export log.jsonl", "assent audit export | jq '.event | select(.voted)'")
}

func (c *auditExportCmd) Run(ctx context.Context) error {
	var report *audit.Report
	err := c.as(ctx, identity.Auditor, func(server *client.Client) error {
		export := func(to *os.File) (err error) {
			progress := startProgress("Exporting")
			progress.terminal = progress.terminal && !isTerminal(to)
			defer progress.clear()
			report, err = audit.Export(ctx, server.Audit, to, progress.show)
			return err
		}
		if c.File == "-" {
			return export(os.Stdout)
		}
		return atomicfile.Build(c.File, func(temp string) error { return atomicfile.WriteTemp(temp, export) })
	})
	switch {
	case err != nil:
		return err
	case report.Fault != nil:
		remark("The export is written, but the log does not verify: %v", report.Fault)
		return exitNotVerified
	case c.File != "-":
		remark("Exported %s to %s.", words.Count(report.Checkpoint.Size, "entry"), c.File)
	}
	return nil
}
