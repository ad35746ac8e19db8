package watch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"slices"
	"time"
)

// ErrBeingWritten says that a file was not used because its writer has not finished. Half of a file can be valid,
// and allow what the whole denies.
var ErrBeingWritten = errors.New("is still open for writing")

const (
	// An ordinary save ends within maxWait, so a reader that meets one waits for it.
	maxWait       = 200 * time.Millisecond
	retryInterval = 10 * time.Millisecond
	// minReads is how often a file that changes is read, however long that takes.
	minReads = 3
)

// ReadFile is os.ReadFile for a file that someone may be saving. It fails with ErrBeingWritten.
func ReadFile(path string) (content []byte, _ error) {
	err := ReadFiles(func(r *Reader) (err error) {
		content, err = r.ReadFile(path)
		return err
	})
	if err != nil {
		return nil, err
	}
	return content, nil
}

// ReadFiles calls read, and calls it again if a file that it read has changed meanwhile. It fails with
// ErrBeingWritten if one stays open for writing, or keeps changing.
func ReadFiles(read func(*Reader) error) error {
	deadline := time.Now().Add(maxWait)
	for reads := 1; ; reads++ {
		r := &Reader{opened: map[string]fs.FileInfo{}}
		if err := read(r); err != nil {
			return err
		}
		// In this order: a writer that finished after the read, and so is not found, has changed the file.
		path := waitForWriters(slices.Sorted(maps.Keys(r.opened)), deadline)
		if path == "" {
			path = r.changedFile()
			if path == "" {
				return nil
			}
			if reads < minReads || time.Now().Before(deadline) {
				continue
			}
		}
		return fmt.Errorf("%s %w: its writer must close it first", path, ErrBeingWritten)
	}
}

// waitForWriters gives a file that is still open for writing at the deadline, or "".
func waitForWriters(paths []string, deadline time.Time) string {
	for {
		path := openForWriting(paths)
		if path == "" || time.Now().After(deadline) {
			return path
		}
		time.Sleep(retryInterval)
	}
}

// Reader reads files, and remembers how each looked just before.
type Reader struct {
	opened map[string]fs.FileInfo
}

// ReadFile reads a file. Its content may be used only once ReadFiles has succeeded.
func (r *Reader) ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	if info.Mode().IsRegular() { // a pipe ends only when its writer closes it
		r.opened[path] = info
		content.Grow(int(info.Size()) + bytes.MinRead)
	}
	_, err = content.ReadFrom(file)
	return content.Bytes(), err
}

func (r *Reader) changedFile() string {
	for path, before := range r.opened {
		if now, _ := os.Stat(path); !Same(before, now) {
			return path
		}
	}
	return ""
}

// UntilWritten calls load until it no longer fails with ErrBeingWritten, and logs what it is waiting for.
// It is for the files without which a server cannot start.
func UntilWritten(ctx context.Context, logger *slog.Logger, load func() error) error {
	for logged := ""; ; {
		err := load()
		if !errors.Is(err, ErrBeingWritten) {
			return err
		}
		if err.Error() != logged {
			logged = err.Error()
			logger.Warn("waiting to start", "because", err)
		}
		select {
		case <-time.After(retryInterval):
		case <-ctx.Done():
			return err
		}
	}
}
