package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Source is a policy's files by their slash-separated paths: what the ledger stores, and what push
// and pull carry.
type Source map[string][]byte

// Bounds on a policy folder, so that pointing at the wrong one fails quickly.
const (
	maxSourceBytes = 256 << 20
	maxFolderDepth = 32
)

// fileKind is what a file's name makes it.
type fileKind int

const (
	otherFile fileKind = iota
	rulesFile
	dataFile
	testFile
	bundleFile
)

func kindOf(name string) fileKind {
	if name == ".manifest" || name == ".signatures.json" {
		return bundleFile
	}
	extension := path.Ext(name)
	isTest := strings.HasSuffix(name, "_test"+extension)
	switch {
	case isHidden(name):
		return otherFile
	case isTest && (extension == ".rego" || extension == ".yaml" || extension == ".yml"):
		return testFile
	case extension == ".rego":
		return rulesFile
	case extension == ".json" || extension == ".yaml" || extension == ".yml":
		return dataFile
	default:
		return otherFile
	}
}

func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.Contains(name, "/.")
}

// ReadDir reads the policy in a folder, as ReadFS does. A Kubernetes ConfigMap mount is read from
// one revision, even while it is being swapped.
func ReadDir(dir string) (Source, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("policy folder: %w: check the path, or start one with `assent policy init`", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("policy folder %s: it is a file: name the folder that holds it", dir)
	}
	for {
		root := currentRevision(dir)
		source, err := ReadFS(os.DirFS(root))
		if currentRevision(dir) != root {
			continue // the old revision was being deleted while we read it
		}
		if err != nil {
			return nil, fmt.Errorf("policy folder %s: %w", dir, err)
		}
		return source, nil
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
func ReadFS(files fs.FS) (Source, error) {
	r := folderReader{files: files, source: Source{}}
	if err := r.readFolder("."); err != nil {
		return nil, err
	}
	for name := range r.source {
		if kindOf(name) == rulesFile {
			return r.source, nil
		}
	}
	return nil, errors.New("no .rego file with rules was found: add one that starts with `package assent`")
}

type folderReader struct {
	files   fs.FS
	source  Source
	bytes   int64
	parents []fs.FileInfo
}

func (r *folderReader) readFolder(dir string) error {
	entries, err := fs.ReadDir(r.files, dir)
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
	info, err := fs.Stat(r.files, name)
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
	r.source[name], err = fs.ReadFile(r.files, name)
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
		return fmt.Errorf("%s: this file would be skipped: make its name end in %s, or move it away", name, path.Ext(meant))
	}
	return nil
}
