// Package bundle reads OPA bundles and checks their signatures.
package bundle

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"testing/fstest"

	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

// Bounds on an unpacked archive, so that a small file cannot fill the memory.
const (
	maxBytes   = 64 << 20
	maxFiles   = 10_000
	maxFolders = 1000
)

var errTooLarge = fmt.Errorf("it unpacks to more than the limit of %d MiB", maxBytes>>20)

// Open reads the policy in a folder or in a bundle file.
func Open(name string) (source.Files, error) {
	file, err := os.Open(name) //nolint:gosec // the user names their own policy
	if err != nil {
		return nil, fmt.Errorf("%w: name a policy folder, or a bundle that `opa build` made", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return source.ReadDir(name)
	}
	folder, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("bundle %s: %w", name, err)
	}
	return folder, nil
}

// Read gives the policy in a .tar.gz: the same files as source.ReadDir would find in it, unpacked.
func Read(packed io.Reader) (source.Files, error) {
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return nil, errors.New("it is not a .tar.gz file: name a policy folder, or a bundle that `opa build` made")
	}
	limited := &io.LimitedReader{R: unpacked, N: maxBytes + 1}
	files, err := untar(tar.NewReader(limited))
	if err == nil {
		_, err = io.Copy(io.Discard, limited) // gzip's checksum comes last
	}
	switch {
	case limited.N == 0:
		return nil, errTooLarge
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, gzip.ErrChecksum), errors.Is(err, tar.ErrHeader):
		return nil, fmt.Errorf("it is damaged or cut short (%w): build it again", err)
	case err != nil:
		return nil, err
	}
	return source.ReadFS(files)
}

func untar(archive *tar.Reader) (fstest.MapFS, error) {
	files := fstest.MapFS{}
	for left := int64(maxBytes); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, checkReachable(files)
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // OPA's names start with a slash
			return nil, err
		}
		name := cleanName(header.Name)
		switch left -= header.Size; { // a sparse file is larger than the bytes that hold it
		case header.Typeflag == tar.TypeDir, header.Typeflag == tar.TypeXGlobalHeader:
			continue
		case header.Typeflag != tar.TypeReg || name == "":
			return nil, fmt.Errorf("%q is not a regular file: pack the file itself, not a link", header.Name)
		case files[name] != nil:
			return nil, fmt.Errorf("it holds %q twice: build it again", name)
		case left < 0:
			return nil, errTooLarge
		case len(files) == maxFiles:
			return nil, fmt.Errorf("it holds more than the limit of %d files", maxFiles)
		}
		files[name] = &fstest.MapFile{Data: make([]byte, header.Size)}
		if _, err := io.ReadFull(archive, files[name].Data); err != nil {
			return nil, err
		}
	}
}

// checkReachable refuses rules that a walk of the folders would pass over, and so drop.
func checkReachable(files fstest.MapFS) error {
	folders := map[string]bool{".": true}
	for name := range files {
		dir := path.Dir(name)
		if dir != "." && isHidden(dir) && strings.EqualFold(path.Ext(name), ".rego") {
			return fmt.Errorf(
				"%q is in a hidden folder, which is never loaded: run `opa build -b .` in the policy's own folder",
				name,
			)
		}
		for ; !folders[dir]; dir = path.Dir(dir) {
			if files[dir] != nil {
				return fmt.Errorf("it holds %q as both a file and a folder: build it again", dir)
			}
			if len(folders) > maxFolders {
				return fmt.Errorf("it holds more than the limit of %d folders", maxFolders)
			}
			folders[dir] = true
		}
	}
	return nil
}

// cleanName gives a file's path within the bundle. OPA keeps whatever path it was given, such as /../policies.
func cleanName(name string) string { return path.Clean("/" + name)[1:] }

func isHidden(name string) bool { return strings.Contains("/"+name, "/.") }
