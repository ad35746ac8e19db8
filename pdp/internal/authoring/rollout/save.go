package rollout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/assent-pdp/assent/pdp/internal/atomicfile"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

// Save writes a pulled policy to a new or empty folder. It writes all of the files or none, since part
// of a policy may allow what the whole denies.
func Save(dir string, files source.Files) error {
	return atomicfile.BuildFolder(dir, func(temp string) error { return writeFiles(temp, files) })
}

//nolint:gosec // a policy is source code: the umask says who may read it
func writeFiles(dir string, files source.Files) error {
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
	if err != nil || !written.Equal(files) {
		return errors.Join(errors.New("the server's files do not read back as the same policy: "+
			"some are no policy files, or have names that this disk cannot tell apart"), err)
	}
	return nil
}
