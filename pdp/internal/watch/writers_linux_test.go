package watch

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A test owns its files, so it would always get a lease. These try the ways that are left for another user's files.

func TestWriteTracker_FollowsAWriterThroughRenamesAndReplacements(t *testing.T) {
	dir := resolve(t.TempDir())
	path, temp := filepath.Join(dir, "a.yaml"), filepath.Join(dir, "a.tmp")
	trackWrites(path, false)
	start := func(path string) *os.File {
		file, err := os.Create(path)
		require.NoError(t, err)
		t.Cleanup(func() { _ = file.Close() })
		_, err = file.WriteString("half")
		require.NoError(t, err)
		return file
	}

	writer := start(path)
	assert.True(t, writes.unfinished(path), "a new file")
	require.NoError(t, writer.Close())
	assert.False(t, writes.unfinished(path))

	writer = start(temp)
	assert.False(t, writes.unfinished(path), "another file")
	require.NoError(t, os.Rename(temp, path))
	assert.True(t, writes.unfinished(path), "renamed while open")
	require.NoError(t, writer.Close())
	assert.False(t, writes.unfinished(path))

	writer = start(path)
	assert.True(t, writes.unfinished(path), "in place")
	require.NoError(t, start(temp).Close())
	require.NoError(t, os.Rename(temp, path))
	_, err := writer.WriteString("more")
	require.NoError(t, err)
	assert.False(t, writes.unfinished(path), "a whole file has taken the open one's place")
}

func TestFindInProc_FindsAWriterAndNoReader(t *testing.T) {
	path := filepath.Join(resolve(t.TempDir()), "a.yaml")
	wanted := map[string]string{path: "as given"}
	writer, err := os.Create(path)
	require.NoError(t, err)
	reader, err := os.Open(path)
	require.NoError(t, err)
	defer reader.Close()

	assert.Equal(t, "as given", findInProc(wanted))
	require.NoError(t, writer.Close())
	assert.Empty(t, findInProc(wanted))
}
