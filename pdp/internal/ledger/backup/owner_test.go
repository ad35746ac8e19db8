//go:build unix

package backup_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/ledger/backup"
	"github.com/assent-pdp/assent/pdp/internal/rootkey"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func TestSaveAndRestore_FilesArePrivate_AndUnderSudoStayTheServers(t *testing.T) {
	s := pdptest.Start(t)
	file, place := filepath.Join(t.TempDir(), "backup.db"), backup.Place{DataDir: t.TempDir()}
	_, err := backup.Save(t.Context(), backup.Place{DataDir: s.Config.DataDir}, file, func(int64, int64) {})
	require.NoError(t, err)
	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode())

	key := filepath.Join(place.DataDir, rootkey.FileName)
	require.NoError(t, os.Link(filepath.Join(s.Config.DataDir, rootkey.FileName), key))
	owner := os.Geteuid()
	if owner == 0 {
		owner = 4321
		require.NoError(t, os.Chown(place.DataDir, owner, owner))
		require.NoError(t, os.Chown(key, owner, owner))
	}
	owned := func() (names []string) {
		files, err := os.ReadDir(place.DataDir)
		require.NoError(t, err)
		for _, file := range files {
			info, err := file.Info()
			require.NoError(t, err)
			assert.EqualValues(t, owner, info.Sys().(*syscall.Stat_t).Uid, file.Name())
			assert.EqualValues(t, 0o600, info.Mode(), file.Name())
			names = append(names, file.Name())
		}
		return names
	}
	_, err = backup.Restore(t.Context(), file, place, func(int64, int64) {})
	require.NoError(t, err)
	assert.Equal(t, []string{"ledger.db", "ledger.key"}, owned())
	_, err = backup.Save(t.Context(), place, file+"2",
		func(int64, int64) { assert.Contains(t, owned(), "ledger.db-shm") })
	require.NoError(t, err)
	assert.Equal(t, []string{"ledger.db", "ledger.key"}, owned())
}
