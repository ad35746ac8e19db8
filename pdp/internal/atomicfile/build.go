package atomicfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Build makes a new file, which may be large, and never overwrites one. It has write create the file at a
// temporary path in the same folder, as WithTemp does, and then syncs it and moves it to path.
func Build(path string, write func(temp string) error) error {
	if err := checkUnused(path); err != nil {
		return err
	}
	return WithTemp(filepath.Dir(path), func(temp string) error {
		if err := write(temp); err != nil {
			return err
		}
		if err := syncFile(temp, os.O_RDWR); err != nil {
			return err
		}
		// Unlike a rename, a link fails if the name was taken meanwhile. But some disks have no links.
		if os.Link(temp, path) != nil {
			if err := checkUnused(path); err != nil {
				return err
			}
			if err := os.Rename(temp, path); err != nil {
				return err
			}
		}
		return syncFolder(filepath.Dir(path))
	})
}

// WriteTemp creates the file at a path from Build or WithTemp. Only its owner can read it.
func WriteTemp(temp string, write func(*os.File) error) error {
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

func checkUnused(path string) error {
	_, err := os.Lstat(path)
	switch {
	case err == nil:
		return fmt.Errorf("%s exists already, and is never overwritten: choose another name", path)
	case errors.Is(err, os.ErrNotExist):
		return nil
	default:
		return err
	}
}

func syncFile(path string, access int) error {
	file, err := os.OpenFile(path, access, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
