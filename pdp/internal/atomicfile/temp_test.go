//go:build unix

package atomicfile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/atomicfile"
)

func TestWithTemp_RemovesWhatAKillLeft_AndNothingInUse(t *testing.T) {
	dir := t.TempDir()
	other := filepath.Join(dir, "monday.db")
	require.NoError(t, os.WriteFile(other, nil, 0o600))
	everything := func() []string {
		files, err := filepath.Glob(filepath.Join(dir, "*"))
		require.NoError(t, err)
		return files
	}

	var left []string
	require.NoError(t, atomicfile.WithTemp(dir, func(temp string) error {
		require.NoError(t, os.WriteFile(temp, nil, 0o600))
		require.NoError(t, os.WriteFile(temp+"-wal", nil, 0o600))
		left = everything()
		require.NoError(t, atomicfile.WithTemp(dir, func(string) error { return nil }))
		assert.Equal(t, left, everything(), "the first is still running")
		return nil
	}))

	for _, file := range left { // a kill leaves the same files, with no lock
		require.NoError(t, os.WriteFile(file, nil, 0o600))
	}
	require.NoError(t, atomicfile.WithTemp(dir, func(temp string) error {
		assert.ElementsMatch(t, []string{other, temp + ".in-use"}, everything(), "the room is free before the work")
		return nil
	}))
	assert.Equal(t, []string{other}, everything())
}
