package watch

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// openForWriting gives one of paths that some process has open for writing, or "".
//
// A lease is exact, but needs the file's owner or CAP_LEASE. Failing that, inotify knows of any user's writes since
// the file was first watched, and /proc knows of this user's processes.
func openForWriting(paths []string) string {
	unknown := map[string]string{} // by the path that links lead to
	for _, path := range paths {
		open, known := askForLease(path)
		if open {
			return path
		}
		if known {
			continue
		}
		target := resolve(path)
		if writes.unfinished(target) {
			return path
		}
		unknown[target] = path
	}
	return findInProc(unknown)
}

// askForLease takes a read lease and drops it at once. The kernel refuses one while the file is open for writing.
// A writer that comes in that instant raises SIGIO here, which Go ignores.
func askForLease(path string) (open, known bool) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return false, false
	}
	defer unix.Close(fd)
	if onNetworkDisk(fd) {
		return false, false
	}
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		// Closing is not enough: a child that is being started shares the descriptor.
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK)
		return false, true
	}
	refused := errors.Is(err, unix.EAGAIN)
	return refused, refused
}

// onNetworkDisk finds the file systems that also refuse a lease when their server has not delegated the file.
func onNetworkDisk(fd int) bool {
	var disk unix.Statfs_t
	if unix.Fstatfs(fd, &disk) != nil {
		return true
	}
	kind := uint32(disk.Type)
	return kind == unix.NFS_SUPER_MAGIC || kind == unix.CIFS_SUPER_MAGIC || kind == unix.SMB2_SUPER_MAGIC
}

// findInProc looks for a writer among the processes whose descriptors this one may see.
func findInProc(pathsByTarget map[string]string) string {
	if len(pathsByTarget) == 0 {
		return ""
	}
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		if _, err := strconv.Atoi(process.Name()); err != nil {
			continue
		}
		folder := filepath.Join("/proc", process.Name(), "fd")
		descriptors, _ := os.ReadDir(folder)
		for _, descriptor := range descriptors {
			link := filepath.Join(folder, descriptor.Name())
			target, _ := os.Readlink(link)
			path, wanted := pathsByTarget[target]
			if !wanted {
				continue
			}
			// The link's own mode says how the file was opened.
			if info, err := os.Lstat(link); err == nil && info.Mode()&0o200 != 0 {
				return path
			}
		}
	}
	return ""
}

// resolve gives the absolute path that a path's links lead to.
func resolve(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
