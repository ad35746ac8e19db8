package watch_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/watch"
)

// startWriting leaves a file open, with this text in it.
func startWriting(t *testing.T, path, text string) *os.File {
	t.Helper()
	file, err := os.Create(path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	_, err = file.WriteString(text)
	require.NoError(t, err)
	return file
}

func TestReadFile_OpenForWriting_IsRefusedUntilClosed(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "a.yaml")
	writer := startWriting(t, path, "half")
	reader, err := os.Open(path)
	require.NoError(t, err)
	defer reader.Close()

	_, err = watch.ReadFile(path)
	require.ErrorIs(t, err, watch.ErrBeingWritten)
	assert.ErrorContains(t, err, path)

	require.NoError(t, writer.Close())
	text, err := watch.ReadFile(path)
	require.NoError(t, err, "another reader is no obstacle")
	assert.Equal(t, "half", string(text))
}

func TestReadFiles_ChangedMeanwhile_IsReadAgain(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "a.yaml")
	write(t, path, "half")
	var seen []string
	require.NoError(t, watch.ReadFiles(func(r *watch.Reader) error {
		text, err := r.ReadFile(path)
		if seen = append(seen, string(text)); len(seen) == 1 {
			write(t, path, "half and the rest")
		}
		return err
	}))
	assert.Equal(t, []string{"half", "half and the rest"}, seen)

	err := watch.ReadFiles(func(r *watch.Reader) error {
		text, err := r.ReadFile(path)
		write(t, path, string(text)+".")
		return err
	})
	assert.ErrorIs(t, err, watch.ErrBeingWritten, "it never stops changing")
}

func TestPaths_WriterClosesWithoutAnotherWrite_IsReported(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "a.yaml")
	writer := startWriting(t, path, "before the watch")
	await := follow(t, path, path)
	require.NoError(t, writer.Close())
	await("before the watch")

	writer = startWriting(t, path, "during the watch")
	await("")
	require.NoError(t, writer.Close())
	await("during the watch")
}

func TestUntilWritten_WaitsForTheWriter_OrForItsContext(t *testing.T) {
	t.Parallel()
	path, logger := filepath.Join(t.TempDir(), "a.yaml"), slog.New(slog.DiscardHandler)
	writer := startWriting(t, path, "text")
	read := func() error { _, err := watch.ReadFile(path); return err }

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, watch.UntilWritten(ended, logger, read), watch.ErrBeingWritten)
	assert.NoError(t, watch.UntilWritten(t.Context(), logger, func() error {
		defer writer.Close()
		return read()
	}))
}
