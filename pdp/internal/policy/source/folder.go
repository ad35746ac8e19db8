package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Bounds on a policy folder, so that pointing at the wrong one fails quickly.
const (
	maxSourceBytes = 256 << 20
	maxFolderDepth = 32
)

// ReadDir reads the policy in a folder, as ReadFS does. A Kubernetes ConfigMap mount is read from
// one revision, even while it is being swapped.
func ReadDir(dir string) (Files, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("policy folder: %w: check the path, or start one with `assent policy init`", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("policy folder %s: it is a file: name the folder that holds it", dir)
	}
	for {
		root := currentRevision(dir)
		files, err := ReadFS(os.DirFS(root))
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
	r := folderReader{fsys: fsys, found: Files{}}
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
	fsys    fs.FS
	found   Files
	bytes   int64
	parents []fs.FileInfo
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
		return nil // an editor's temporary file has gone
	case err != nil:
		return err
	case info.IsDir():
		return r.enter(name, info)
	case kind == otherFile:
		return checkSkipped(name)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s: not a regular file", name)
	}
	if r.bytes += info.Size(); r.bytes > maxSourceBytes {
		return fmt.Errorf("%s: the policy's files pass the limit of %d MiB", name, maxSourceBytes>>20)
	}
	r.found[name], err = fs.ReadFile(r.fsys, name)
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

// checkSkipped refuses a file that was surely meant to be loaded, since skipping it would drop its rules.
func checkSkipped(name string) error {
	meant := strings.TrimSuffix(strings.ToLower(name), ".txt")
	if kind := kindOf(meant); kind == rulesFile || kind == dataFile {
		return fmt.Errorf("%s: this file would be skipped: make its name end in %s, or move it away", name,
			path.Ext(meant))
	}
	return nil
}
