// Package watch says when files may have changed, however they were saved: in place, by a rename,
// by a deletion, or by swapping a link as Kubernetes does. It also reads them, but never half saved.
package watch

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// debounce is how long after the last write a burst of writes is reported, as one change.
	debounce = 20 * time.Millisecond
	// pollInterval bounds the delay where the system sends no event: a new file, or a network disk.
	pollInterval = 500 * time.Millisecond
)

// Paths calls changed after a file among paths, or anything within a folder among them, may have
// changed. A path need not exist yet. Names within a folder that start with a dot are passed over.
//
// Paths returns once it is watching, and stops when ctx ends. Calls of changed do not overlap.
// If changed fails with ErrBeingWritten it is called again, since closing a file does not change it.
//
// The folder that holds a watched file is not watched: the ledger may be there, and each commit would be an event.
func Paths(ctx context.Context, changed func() error, paths ...string) error {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return &fs.PathError{Op: "watch", Path: strings.Join(paths, ", "), Err: err}
	}
	w := &watcher{events: events, paths: paths}
	w.subscribe()
	w.waiting = openForWriting(w.namedFiles()) != ""
	go w.run(ctx, changed)
	return nil
}

// Same reports whether two results of os.Stat show the same file, unchanged. Nil is a missing file.
func Same(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

type watcher struct {
	events *fsnotify.Watcher
	paths  []string
	seen   map[string]fs.FileInfo
	// waiting says that a writer has yet to close a file.
	waiting bool
}

func (w *watcher) run(ctx context.Context, changed func() error) {
	defer w.events.Close()
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	var debounced <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-w.events.Events:
			named := slices.Contains(w.paths, event.Name)
			if named && w.replaced(event.Name) {
				_ = changed() // a renamed file is complete, and may revoke a token: do not wait
			}
			if named || !hidden(filepath.Base(event.Name)) {
				debounced = time.After(debounce)
			}
		case <-w.events.Errors: //nolint:errcheck // any error means that events were lost
			debounced = time.After(debounce)
		case <-ticker.C:
			readWrites()
			if w.waiting || !maps.EqualFunc(w.seen, w.scan(), Same) {
				debounced = time.After(debounce)
			}
		case <-debounced:
			w.subscribe()
			w.waiting = errors.Is(changed(), ErrBeingWritten)
		}
	}
}

// namedFiles gives those of the paths that are files.
func (w *watcher) namedFiles() (files []string) {
	for _, path := range w.paths {
		if info := w.seen[path]; info != nil && info.Mode().IsRegular() {
			files = append(files, path)
		}
	}
	return files
}

// replaced reports whether a different, non-empty file is now at path.
func (w *watcher) replaced(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0 && !os.SameFile(info, w.seen[path])
}

// subscribe watches the files that the paths lead to now. After a rename or a new link, those are different files.
func (w *watcher) subscribe() {
	w.seen = w.scan()
	for _, path := range w.paths {
		if w.seen[path] == nil {
			trackWrites(path, false)
		}
	}
	for path, info := range w.seen {
		trackWrites(path, info.IsDir())
		if info.IsDir() || slices.Contains(w.paths, path) {
			_ = w.events.Add(path) // the poll covers what cannot be subscribed to
		}
	}
}

func (w *watcher) scan() map[string]fs.FileInfo {
	found := map[string]fs.FileInfo{}
	for _, path := range w.paths {
		walk(path, nil, found)
	}
	return found
}

// walk follows links, but not back into a folder above.
func walk(path string, ancestors []fs.FileInfo, found map[string]fs.FileInfo) {
	info, err := os.Stat(path)
	if err != nil ||
		slices.ContainsFunc(ancestors, func(folder fs.FileInfo) bool { return os.SameFile(folder, info) }) {
		return
	}
	found[path] = info
	if !info.IsDir() {
		return
	}
	entries, _ := os.ReadDir(path) // whoever loads the folder reports why it cannot be read
	for _, entry := range entries {
		if !hidden(entry.Name()) {
			walk(filepath.Join(path, entry.Name()), append(ancestors, info), found)
		}
	}
}

func hidden(name string) bool {
	return strings.HasPrefix(name, ".")
}
