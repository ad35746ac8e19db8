package atomicfile_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/atomicfile"
)

func TestBuild_WriteFails_LeavesNothing(t *testing.T) {
	dir, full := t.TempDir(), errors.New("the disk is full")
	err := atomicfile.Build(filepath.Join(dir, "new"), func(temp string) error {
		return errors.Join(os.WriteFile(temp, nil, 0o600), os.WriteFile(temp+"-wal", nil, 0o600), full)
	})
	require.ErrorIs(t, err, full)
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, files)
}

func TestBuild_NameTakenMeanwhile_KeepsTheOtherFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new")
	err := atomicfile.Build(path, func(temp string) error {
		return errors.Join(os.WriteFile(temp, []byte("ours"), 0o600), os.WriteFile(path, []byte("theirs"), 0o600))
	})
	require.ErrorContains(t, err, "never overwritten")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "theirs", string(content))
}
