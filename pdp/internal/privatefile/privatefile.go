// Package privatefile writes the data folder's small files: for their owner alone, whole or not at
// all, and one process at a time.
package privatefile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// Change replaces a file with the content that change gives, while no other process is changing it.
// If that is nil, the file is left alone. A crash leaves the old content or the new.
func Change(path string, change func() ([]byte, error)) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // replicas may share the file through a link
	}
	unlock, err := lockedfile.MutexAt(path + ".lock").Lock()
	if err != nil {
		return fmt.Errorf("cannot change %s: %w", path, err)
	}
	defer unlock()
	if err := giveToOwner(path+".lock", filepath.Dir(path)); err != nil {
		return err
	}
	content, err := change()
	if err != nil || content == nil {
		return err
	}
	return replace(path, content)
}

// Create makes a file unless there is one. Servers that start together all get the same.
func Create(path string, content func() ([]byte, error)) error {
	missing := func() bool {
		_, err := os.Lstat(path)
		return errors.Is(err, os.ErrNotExist)
	}
	if !missing() {
		return nil // without a lock, as the folder may be read-only
	}
	return Change(path, func() ([]byte, error) {
		if !missing() {
			return nil, nil
		}
		return content()
	})
}

func replace(path string, content []byte) error {
	dir := filepath.Dir(path)
	temp, err := os.CreateTemp(dir, "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	owned := path
	if _, err := os.Stat(path); err != nil {
		owned = dir
	}
	_, err = temp.Write(content)
	if err := errors.Join(err, giveToOwner(temp.Name(), owned), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), path); err != nil {
		return err
	}
	return syncFolder(dir)
}
