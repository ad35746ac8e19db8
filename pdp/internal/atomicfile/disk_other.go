//go:build !unix

package atomicfile

import (
	"errors"
	"os"
)

// giveToOwner does nothing: on these systems a new file inherits its folder's permissions.
func giveToOwner(_, _ string) error { return nil }

// syncFolder does nothing: on these systems a folder cannot be synced.
func syncFolder(string) error { return nil }

// tryLock fails, so on these systems no temporary file is taken for abandoned.
func tryLock(*os.File) error { return errors.ErrUnsupported }
