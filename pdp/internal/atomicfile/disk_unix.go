//go:build unix

package atomicfile

import (
	"errors"
	"os"
	"syscall"
)

// giveToOwner gives path the same owner as like, so that an edit under sudo does not lock the server out.
func giveToOwner(path, like string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	info, err := os.Stat(like)
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return os.Lchown(path, int(owner.Uid), int(owner.Gid))
}

// syncFolder makes a rename durable.
func syncFolder(dir string) error { return syncFile(dir, os.O_RDONLY) }

// tryLock locks a file until it is closed or the process ends. It gives errLocked if someone else has the lock.
func tryLock(file *os.File) error {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return errLocked
	}
	return err
}
