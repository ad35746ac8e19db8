// Package atomicfile writes a file or a folder under a temporary name and then moves it into place,
// so that a reader or a crash never finds a file half written.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// Replace writes a file that keeps its present mode, or has the given one if it is new.
// If path is a symbolic link, the link stays and its target is replaced.
func Replace(path string, content []byte, mode fs.FileMode) error {
	path = followLinks(path)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	return replace(path, content, func(temp *os.File) error { return temp.Chmod(mode) })
}

// UpdatePrivate replaces a file that only its owner can read with what update returns, or leaves it alone
// if that is nil. It holds a lock meanwhile, so update may read the file without racing other processes.
// The new content is on disk when it returns.
func UpdatePrivate(path string, update func() ([]byte, error)) error {
	path = followLinks(path) // replicas may share the file through a link
	dir := filepath.Dir(path)
	unlock, err := lockedfile.MutexAt(path + ".lock").Lock()
	if err != nil {
		return fmt.Errorf("cannot change %s: %w", path, err)
	}
	defer unlock()
	if err := giveToOwner(path+".lock", dir); err != nil {
		return err
	}
	content, err := update()
	if err != nil || content == nil {
		return err
	}
	ownedLike := path
	if _, err := os.Stat(path); err != nil {
		ownedLike = dir
	}
	err = replace(path, content, func(temp *os.File) error { return giveToOwner(temp.Name(), ownedLike) })
	if err != nil {
		return err
	}
	return syncFolder(dir)
}

// EnsurePrivate creates a file as UpdatePrivate would, unless it exists. Of servers that start together,
// only one creates it.
func EnsurePrivate(path string, content func() ([]byte, error)) error {
	missing := func() bool {
		_, err := os.Lstat(path)
		return errors.Is(err, os.ErrNotExist)
	}
	if !missing() {
		return nil // take no lock: the folder may be read-only
	}
	return UpdatePrivate(path, func() ([]byte, error) {
		if !missing() {
			return nil, nil
		}
		return content()
	})
}

func followLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// replace writes a temporary file of mode 0600, lets adjust change its mode or owner, and renames it to path.
func replace(path string, content []byte, adjust func(temp *os.File) error) error {
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(content)
	if err := errors.Join(err, adjust(temp), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
