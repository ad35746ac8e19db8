package watch

import (
	"bytes"
	"encoding/binary"
	"maps"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// writes is shared by the whole process, because a user may have only 128 inotify instances.
var writes = &writeTracker{
	instance: sync.OnceValues(func() (int, error) { return unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK) }),
	open:     map[watchedFile]bool{},
}

// writeTracker knows which files have been written to and not yet closed. fsnotify cannot: it reports no closes.
// Events are read only when they are needed, so an answer covers every write before the question.
type writeTracker struct {
	instance func() (fd int, err error)

	mu   sync.Mutex
	open map[watchedFile]bool
	// movedOpen is the cookie of the last rename of a file that was open.
	movedOpen uint32
	buffer    [4096]byte
}

// watchedFile is a name in a watched folder, or with no name, a file that is watched itself.
type watchedFile struct {
	watch int32
	name  string
}

const trackedEvents = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_MOVE | unix.IN_DELETE | unix.IN_EXCL_UNLINK

// trackWrites starts to follow the writes to a folder's files, or to a file and to any that takes its place.
func trackWrites(path string, isFolder bool) {
	target := resolve(path)
	if !isFolder {
		target = filepath.Dir(target)
	}
	writes.watch(target)
}

// readWrites keeps the kernel's queue of events from overflowing.
func readWrites() {
	writes.mu.Lock()
	defer writes.mu.Unlock()
	writes.readEvents()
}

// watch gives the number of a path's watch, which it adds if need be, or -1.
func (t *writeTracker) watch(path string) int32 {
	fd, err := t.instance()
	if err != nil {
		return -1
	}
	watch, err := unix.InotifyAddWatch(fd, path, trackedEvents)
	if err != nil {
		return -1
	}
	return int32(watch)
}

// unfinished reports whether a file has been written to since it was last closed. Its path must have no links.
func (t *writeTracker) unfinished(path string) bool {
	// A file that is mounted by itself is written through another folder, so only its own watch hears of that.
	inFolder := watchedFile{t.watch(filepath.Dir(path)), filepath.Base(path)}
	itself := watchedFile{watch: t.watch(path)}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.readEvents()
	return t.open[inFolder] || t.open[itself]
}

func (t *writeTracker) readEvents() {
	fd, err := t.instance()
	if err != nil {
		return
	}
	for {
		size, err := unix.Read(fd, t.buffer[:])
		if err != nil || size == 0 {
			return
		}
		for rest := t.buffer[:size]; len(rest) > 0; {
			var event unix.InotifyEvent
			header, _ := binary.Decode(rest, binary.NativeEndian, &event) // the kernel gives only whole events
			end := header + int(event.Len)
			t.apply(event, string(bytes.TrimRight(rest[header:end], "\x00")))
			rest = rest[end:]
		}
	}
}

func (t *writeTracker) apply(event unix.InotifyEvent, name string) {
	file := watchedFile{event.Wd, name}
	is := func(mask uint32) bool { return event.Mask&mask != 0 }
	switch {
	case is(unix.IN_Q_OVERFLOW): // a close may have been lost, and would be waited for without end
		clear(t.open)
	case is(unix.IN_IGNORED):
		maps.DeleteFunc(t.open, func(other watchedFile, _ bool) bool { return other.watch == event.Wd })
	case is(unix.IN_MODIFY), is(unix.IN_MOVED_TO) && event.Cookie == t.movedOpen:
		t.open[file] = true
	case is(unix.IN_MOVED_FROM) && t.open[file]:
		t.movedOpen = event.Cookie
		delete(t.open, file)
	default:
		delete(t.open, file)
	}
}
