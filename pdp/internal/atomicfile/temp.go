package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	// tempPrefix starts with a dot, so that nothing loads the file as policy.
	tempPrefix = ".assent-temp-"
	// inUseSuffix names an empty file that is locked for as long as its temporary path is in use.
	inUseSuffix = ".in-use"
)

var errLocked = errors.New("the file is locked")

func tempName() string { return tempPrefix + rand.Text() }

// WithTemp calls use with an unused path in dir. Afterwards it removes every file whose name begins with
// that one, which includes those that SQLite keeps beside a database. First it removes what killed processes have left.
func WithTemp(dir string, use func(temp string) error) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("cannot write there: %w", err)
	}
	for _, file := range files {
		if strings.HasPrefix(file.Name(), tempPrefix) && strings.HasSuffix(file.Name(), inUseSuffix) {
			removeIfAbandoned(filepath.Join(dir, file.Name()))
		}
	}
	lock, err := reserveTemp(dir)
	if err != nil {
		return fmt.Errorf("cannot write there: %w", err)
	}
	err = use(strings.TrimSuffix(lock.Name(), inUseSuffix))
	return errors.Join(err, removeTemp(lock))
}

// reserveTemp makes and locks the lock file of a new temporary path.
func reserveTemp(dir string) (*os.File, error) {
	for {
		lock, err := os.OpenFile(filepath.Join(dir, tempName()+inUseSuffix), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return nil, err
		}
		// Another process may take it for abandoned before it is locked. On a disk with no locks, none can.
		lockErr := tryLock(lock)
		if _, err := os.Lstat(lock.Name()); !errors.Is(lockErr, errLocked) && !errors.Is(err, os.ErrNotExist) {
			return lock, nil
		}
		if err := lock.Close(); err != nil {
			return nil, err
		}
	}
}

// removeIfAbandoned reports no failure, since the files may be another user's.
func removeIfAbandoned(lockFile string) {
	lock, err := os.OpenFile(lockFile, os.O_RDWR, 0)
	if err != nil {
		return
	}
	if tryLock(lock) != nil {
		_ = lock.Close()
		return
	}
	// With the lock still held, so that a process which has only just made the file finds it gone.
	_ = removeFilesOf(lock)
	_ = os.Remove(lockFile)
	_ = lock.Close()
}

// removeTemp removes the lock file last, so that if it is cut short, the rest can still be found.
func removeTemp(lock *os.File) error {
	if err := errors.Join(removeFilesOf(lock), lock.Close()); err != nil {
		return err
	}
	if err := os.Remove(lock.Name()); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

func removeFilesOf(lock *os.File) error {
	dir, lockName := filepath.Dir(lock.Name()), filepath.Base(lock.Name())
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if file.Name() != lockName && strings.HasPrefix(file.Name(), strings.TrimSuffix(lockName, inUseSuffix)) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, file.Name())))
		}
	}
	return err
}
