package process

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// Root returns the repository's top folder.
func Root() (string, error) { return root() }

// Binary returns the path of the assent binary, built from the source as it stands.
func Binary() (string, error) { return binary() }

// Tool returns the path of a program in tools.mod, such as grpcurl.
func Tool(name string) (string, error) {
	dir, err := Root()
	if err != nil {
		return "", err
	}
	return goCommand(dir, "tool", "-modfile=tools.mod", "-n", name)
}

var root = sync.OnceValues(func() (string, error) {
	return goCommand("", "list", "-m", "-f", "{{.Dir}}")
})

// Every test package builds to the same path, one at a time, so only the first has to link.
var binary = sync.OnceValues(func() (string, error) {
	dir, err := Root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "bin", "test", "assent")
	if err := errors.Join(dependOnSource(dir), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return "", err
	}
	unlock, err := lockedfile.MutexAt(path + ".lock").Lock()
	if err != nil {
		return "", err
	}
	defer unlock()
	_, err = goCommand(dir, "build", "-buildvcs=false", "-o", path, "./cmd/assent")
	return path, err
})

// dependOnSource touches the binary's source files. `go test` records the files that a test reads, and would
// otherwise answer from its cache after the server had changed.
func dependOnSource(dir string) (err error) {
	for _, name := range []string{"go.mod", "cmd", "gen", "pdp", "policies"} {
		err = errors.Join(err,
			filepath.WalkDir(filepath.Join(dir, name), func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
	return err
}

func goCommand(dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
