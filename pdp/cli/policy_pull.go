package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/atomicfile"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

type policyPullCmd struct {
	Dir string `arg:"" help:"A folder that is new or empty."`
	policyVersion
	connection
}

func (*policyPullCmd) Help() string {
	return "The files are those that were pushed, signature included. To go back, pull an earlier version and push it.\n\n" +
		example("assent policy pull ./policies", "assent policy pull ./earlier --version VERSION")
}

func (c *policyPullCmd) Run(ctx context.Context) error {
	return c.as(ctx, identity.Admin, func(server *client.Client) error {
		reply, err := server.Admin.GetPolicy(ctx, &assentv1.GetPolicyRequest{Version: c.Version})
		if err != nil {
			return err
		}
		if err := savePulled(c.Dir, reply.GetSource().GetFiles()); err != nil {
			return fmt.Errorf("nothing was saved in %s: %w", c.Dir, err)
		}
		reply.Source = nil
		return c.show(reply, func(p *page) {
			drawPolicyStatus(p, reply)
			p.line("Its files are in %s.", c.Dir)
		})
	})
}

// savePulled writes the files in a hidden folder and then moves them into place, since part of a
// policy may allow what the whole denies.
func savePulled(dir string, files source.Files) error {
	return atomicfile.BuildFolder(dir, func(temp string) error { return writePulled(temp, files) })
}

//nolint:gosec // a policy is source code: the umask says who may read it
func writePulled(dir string, files source.Files) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range files {
		if !fs.ValidPath(name) {
			return fmt.Errorf("the server sent the path %q, which is not one within a folder", name)
		}
		if err := errors.Join(root.MkdirAll(path.Dir(name), 0o777), root.WriteFile(name, content, 0o666)); err != nil {
			return err
		}
	}
	written, err := source.ReadDir(dir)
	if err != nil || !maps.EqualFunc(written, files, bytes.Equal) {
		return errors.Join(errors.New("the server's files do not read back as the same policy: some are no policy files, or have names that this disk cannot tell apart"), err)
	}
	return nil
}
