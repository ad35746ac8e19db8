package newfile_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/newfile"
)

func TestMake_WriteFails_LeavesNothing(t *testing.T) {
	dir, full := t.TempDir(), errors.New("the disk is full")
	err := newfile.Make(filepath.Join(dir, "new"), func(draft string) error {
		return errors.Join(os.WriteFile(draft, nil, 0o600), os.WriteFile(draft+"-wal", nil, 0o600), full)
	})
	require.ErrorIs(t, err, full)
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, files)
}

func TestMake_NameTakenMeanwhile_KeepsTheOtherFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new")
	err := newfile.Make(path, func(draft string) error {
		return errors.Join(os.WriteFile(draft, []byte("ours"), 0o600), os.WriteFile(path, []byte("theirs"), 0o600))
	})
	require.ErrorContains(t, err, "never overwritten")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "theirs", string(content))
}
