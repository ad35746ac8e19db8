package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/keyring"
	"github.com/assent-pdp/assent/pdp/internal/ledger/backup"
	"github.com/assent-pdp/assent/pdp/internal/rootkey"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

type ledgerCmd struct {
	Backup  ledgerBackupCmd  `cmd:"" help:"Write the ledger to a new file, while the server runs."`
	Restore ledgerRestoreCmd `cmd:"" help:"Put a backup to use, where there is no ledger."`
	Copy    ledgerCopyCmd    `cmd:"" help:"Move the ledger from SQLite to PostgreSQL."`
}

func (*ledgerCmd) Help() string {
	return "These commands open the ledger itself. They take the server's --data and --database, and no token.\n\n" +
		example("assent ledger backup monday.db")
}

const notInBackup = rootkey.FileName + ", " + keyring.FileName + " and " + identity.FileName

type ledgerLocation struct {
	dataFolder
	Database string `placeholder:"URL" help:"The server's PostgreSQL database, if the ledger is not in the data folder."`
}

func (l ledgerLocation) place() backup.Place {
	return backup.Place{DataDir: l.Data, Database: l.Database}
}

type ledgerBackupCmd struct {
	File string `arg:"" help:"The file to make. Only its owner can read it."`
	ledgerLocation
	output
}

func (*ledgerBackupCmd) Help() string {
	return "A backup does not hold " + notInBackup + ". Keep those too.\n\n" +
		example("assent ledger backup monday.db --data /var/lib/assent",
			"assent ledger backup monday.db --database postgres://assent@db/assent")
}

func (c *ledgerBackupCmd) Run(ctx context.Context) error {
	progress := startProgress("Backing up")
	saved, err := backup.Save(ctx, c.place(), c.File, progress.show)
	progress.clear()
	if err != nil {
		return err
	}
	return c.showValue(saved, func(p *page) {
		p.write(green, "Backed up to %s.", c.File)
		p.line("")
		drawTree(p, saved.Checkpoint)
		p.field("as of", saved.Time.Format(time.RFC3339))
		p.field("left out", notInBackup, "keep them too: without "+rootkey.FileName+" the backup cannot be restored")
	})
}

type ledgerRestoreCmd struct {
	File string `arg:"" help:"A file from 'ledger backup'. It is left as it is."`
	ledgerLocation
	output
}

func (*ledgerRestoreCmd) Help() string {
	return "Stop the old servers first, and put their " + rootkey.FileName + " in the data folder. " +
		"All that came after the backup is forgotten, so every review that was live in it is void.\n\n" +
		example("assent ledger restore monday.db --data /var/lib/assent")
}

func (c *ledgerRestoreCmd) Run(ctx context.Context) error {
	progress := startProgress("Restoring")
	restored, err := backup.Restore(ctx, c.File, c.place(), progress.show)
	progress.clear()
	if err != nil {
		return err
	}
	return c.showValue(restored, func(p *page) {
		p.write(green, "Restored %s from %s.", words.Count(restored.Backup.Size, "entry"), c.File)
		p.line("")
		p.field("origin", restored.Origin, "replaces "+restored.Backup.Origin)
		p.field("voided", describeVoided(restored.VoidedPending, restored.VoidedApprovals))
		p.field("forgotten", "all that came after "+restored.Backup.Time.Format(time.RFC3339)+":",
			"used request and attempt ids, which can get a permit again",
			"budget charges, rejections, cancellations, pushed policies, prunes and sign-outs",
			"which notifications were sent, so some may come twice")
		p.field("next", "make sure that no server is still on the old ledger, then run `assent serve`")
	})
}

type ledgerCopyCmd struct {
	Database string `required:"" placeholder:"URL" help:"The empty PostgreSQL database to move to."`
	dataFolder
	output
}

func (*ledgerCopyCmd) Help() string {
	return "Nothing is forgotten or voided. " +
		"The SQLite ledger is sealed, and a server that is still on it stops answering. " +
		"If the move is cut short, run it again.\n\n" +
		example("assent ledger copy --data /var/lib/assent --database postgres://assent@db/assent")
}

func (c *ledgerCopyCmd) Run(ctx context.Context) error {
	progress := startProgress("Copying")
	moved, err := backup.Move(ctx, c.Data, c.Database, progress.show)
	progress.clear()
	if err != nil {
		return err
	}
	return c.showValue(moved, func(p *page) {
		p.write(green, "Moved the ledger to PostgreSQL.")
		p.line(" The SQLite one is sealed.")
		p.table([][]string{
			{"STORE", "ENTRIES", "ROOT"},
			{"SQLite", fmt.Sprint(moved.From.Size), moved.From.Root.String()},
			{"PostgreSQL", fmt.Sprint(moved.To.Size), moved.To.Root.String()},
		})
		p.line("Run `assent serve` with this --database and the same data folder.")
	})
}
