package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// BuildFolder fills a folder that is new or empty. It has write create a folder at a temporary path, and
// moves the result into place only if that succeeds. A new folder appears in one step. An existing one
// receives its entries one by one, because it may be a mount point or the working folder.
func BuildFolder(dir string, write func(temp string) error) error {
	dir = filepath.Clean(dir)
	entries, err := os.ReadDir(dir)
	isNew := errors.Is(err, fs.ErrNotExist)
	switch {
	case err != nil && !isNew:
		return err
	case len(entries) > 0:
		return errors.New("it is not empty, and old files must not mix with new: name a new folder")
	}
	parent := dir
	if isNew {
		parent = filepath.Dir(dir)
	}
	temp := filepath.Join(parent, tempName())
	defer os.RemoveAll(temp) //nolint:errcheck // it is hidden, so nothing loads it
	if err := write(temp); err != nil {
		return err
	}
	if isNew {
		return os.Rename(temp, dir)
	}
	return moveEntries(temp, dir)
}

// moveEntries removes the entries that it has moved if a later one fails.
func moveEntries(from, to string) error {
	entries, err := os.ReadDir(from)
	for i, entry := range entries {
		if err := os.Rename(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			for _, moved := range entries[:i] {
				err = errors.Join(err, os.RemoveAll(filepath.Join(to, moved.Name())))
			}
			return err
		}
	}
	return err
}
