package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/assent-pdp/assent/pdp/internal/watch"
)

// Bounds on a policy folder, so that pointing at the wrong one fails quickly.
const (
	maxSourceBytes = 256 << 20
	maxFolderDepth = 32
)

// ReadDir reads the policy in a folder, as ReadFS does. A Kubernetes ConfigMap mount is read from
// one revision, even while it is being swapped. It fails with watch.ErrBeingWritten if a file is half saved.
func ReadDir(dir string) (Files, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("policy folder: %w: check the path, or start one with `assent policy init`", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("policy folder %s: it is a file: name the folder that holds it", dir)
	}
	for {
		root := currentRevision(dir)
		var files Files
		err := watch.ReadFiles(func(disk *watch.Reader) (err error) {
			readFile := func(name string) ([]byte, error) { return disk.ReadFile(filepath.Join(root, name)) }
			files, err = readTree(os.DirFS(root), readFile)
			return err
		})
		if currentRevision(dir) != root {
			continue // the old revision was being deleted while we read it
		}
		if err != nil {
			return nil, fmt.Errorf("policy folder %s: %w", dir, err)
		}
		return files, nil
	}
}

// currentRevision gives the folder that a ConfigMap mount's ..data link names, or else dir.
func currentRevision(dir string) string {
	target, err := os.Readlink(filepath.Join(dir, "..data"))
	switch {
	case err != nil:
		return dir
	case filepath.IsAbs(target):
		return target
	default:
		return filepath.Join(dir, target)
	}
}

// ReadFS reads the .rego, .json, .yaml and .yml files in a file system, and a bundle's .manifest and
// .signatures.json. It follows links, and skips other files and hidden ones. No rules is an error.
func ReadFS(fsys fs.FS) (Files, error) {
	return readTree(fsys, func(name string) ([]byte, error) { return fs.ReadFile(fsys, name) })
}

func readTree(fsys fs.FS, readFile func(name string) ([]byte, error)) (Files, error) {
	r := folderReader{fsys: fsys, readFile: readFile, found: Files{}}
	if err := r.readFolder("."); err != nil {
		return nil, err
	}
	for name := range r.found {
		if kindOf(name) == rulesFile {
			return r.found, nil
		}
	}
	return nil, errors.New("no .rego file with rules was found: add one that starts with `package assent`")
}

type folderReader struct {
	fsys     fs.FS
	readFile func(name string) ([]byte, error)
	found    Files
	bytes    int64
	parents  []fs.FileInfo
}

func (r *folderReader) readFolder(dir string) error {
	entries, err := fs.ReadDir(r.fsys, dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := r.readEntry(path.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (r *folderReader) readEntry(name string) error {
	kind := kindOf(name)
	if kind == otherFile && isHidden(name) {
		return nil
	}
	info, err := fs.Stat(r.fsys, name)
	switch {
	case kind == otherFile && path.Ext(name) != "" && errors.Is(err, fs.ErrNotExist):
		return checkName(name) // an editor's temporary file has gone, or a link leads nowhere
	case err != nil:
		return err
	case info.IsDir():
		return r.enter(name, info)
	}
	if err := checkName(name); err != nil || kind == otherFile {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s: not a regular file", name)
	}
	if r.bytes += info.Size(); r.bytes > maxSourceBytes {
		return fmt.Errorf("%s: the policy's files pass the limit of %d MiB", name, maxSourceBytes>>20)
	}
	r.found[name], err = r.readFile(name)
	return err
}

func (r *folderReader) enter(dir string, info fs.FileInfo) error {
	for _, parent := range r.parents {
		if os.SameFile(parent, info) {
			return fmt.Errorf("%s: a link leads back to a folder above it: remove the link", dir)
		}
	}
	if len(r.parents) == maxFolderDepth {
		return fmt.Errorf("%s: folders are nested deeper than the limit of %d", dir, maxFolderDepth)
	}
	r.parents = append(r.parents, info)
	defer func() { r.parents = r.parents[:len(r.parents)-1] }()
	return r.readFolder(dir)
}
