// Package newfile makes a large file appear whole or not at all, and never in another's place.
package newfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Make has write make the file under a draft's name in the same folder, and then gives it its own.
// Other files whose names begin with the draft's are removed with it.
func Make(path string, write func(draft string) error) error {
	if err := unused(path); err != nil {
		return err
	}
	return Scratch(filepath.Dir(path), func(draft string) error {
		if err := write(draft); err != nil {
			return err
		}
		if err := flush(draft, os.O_RDWR); err != nil {
			return err
		}
		if os.Link(draft, path) != nil { // the name was taken meanwhile, or this disk has no links
			if err := unused(path); err != nil {
				return err
			}
			if err := os.Rename(draft, path); err != nil {
				return err
			}
		}
		if runtime.GOOS == "windows" { // where a folder cannot be synced
			return nil
		}
		return flush(filepath.Dir(path), os.O_RDONLY)
	})
}

// Scratch lends use a new name in a folder, and then removes every file whose name begins with it.
func Scratch(dir string, use func(path string) error) error {
	if _, err := os.ReadDir(dir); err != nil {
		return fmt.Errorf("cannot write there: %w", err)
	}
	name := ".assent-draft-" + rand.Text()
	err := use(filepath.Join(dir, name))
	files, listErr := os.ReadDir(dir)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), name) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, file.Name())))
		}
	}
	return errors.Join(err, listErr)
}

func unused(path string) error {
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

func flush(path string, access int) error {
	file, err := os.OpenFile(path, access, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Write makes a file that only its owner can read, for Make's or Scratch's caller.
func Write(path string, write func(*os.File) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
