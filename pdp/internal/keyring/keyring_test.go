package keyring

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/permit"
)

func TestOpen_ReplicasStartTogether_AllSignWithOneKey(t *testing.T) {
	dir, tokens := t.TempDir(), make([]string, 16)
	var replicas sync.WaitGroup
	for i := range tokens {
		replicas.Go(func() {
			ring, err := Open(dir, "")
			if assert.NoError(t, err) {
				tokens[i], err = ring.Sign(permit.Claims{})
				assert.NoError(t, err)
			}
		})
	}
	replicas.Wait()
	for _, token := range tokens {
		assert.Equal(t, tokens[0], token)
	}
}

func TestRotate_ManyAtOnce_LoseNoKeyAndKeepOnePrivateHalf(t *testing.T) {
	dir, made := t.TempDir(), make([]string, 8)
	var rotations sync.WaitGroup
	for i := range made {
		rotations.Go(func() {
			var err error
			made[i], err = Rotate(dir, time.Now())
			assert.NoError(t, err)
		})
	}
	rotations.Wait()

	keys, err := List(dir)
	require.NoError(t, err)
	var listed []string
	for i, key := range keys {
		listed = append(listed, key.JWK.KeyID)
		assert.True(t, key.JWK.IsPublic())
		assert.Equal(t, i == 0, key.RetiredAt.IsZero())
	}
	assert.ElementsMatch(t, made, listed)

	path := filepath.Join(dir, FileName)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(text), `"d":`))
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestRotate_FileSharedThroughALink_ChangesItForAll(t *testing.T) {
	shared, replica := t.TempDir(), t.TempDir()
	ring, err := Open(shared, "")
	require.NoError(t, err)
	require.NoError(t, os.Symlink(filepath.Join(shared, FileName), filepath.Join(replica, FileName)))

	id, err := Rotate(replica, time.Now())
	require.NoError(t, err)
	published, err := ring.Published(time.Now(), time.Minute)
	require.NoError(t, err)
	assert.Contains(t, string(published), id)
}

func TestPublished_KeyRetiredByAClockThatWasAhead_IsLeftOut(t *testing.T) {
	dir := t.TempDir()
	ring, err := Open(dir, "")
	require.NoError(t, err)
	first, err := List(dir)
	require.NoError(t, err)
	id, err := Rotate(dir, time.Now().AddDate(1, 0, 0))
	require.NoError(t, err)
	published, err := ring.Published(time.Now(), time.Minute)
	require.NoError(t, err)
	assert.Contains(t, string(published), id)
	assert.NotContains(t, string(published), first[0].JWK.KeyID)
}

func TestOpen_DamagedFile_IsRefusedAndLeftAlone(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, FileName)
	_, err := Open(dir, "")
	require.NoError(t, err)
	whole, err := os.ReadFile(path)
	require.NoError(t, err)

	for _, text := range []string{
		"", `{"keys": []}`, `{"keys": [{}]}`, string(whole[:len(whole)/2]),
		strings.Replace(string(whole), `"d":`, `"note":`, 1),
	} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := Open(dir, "")
		assert.EqualError(t, err, path+" is damaged: restore it, or replace it with `assent key rotate --revoke`")
		_, err = Rotate(dir, time.Now())
		assert.Error(t, err)
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, text, string(after))
	}
}

func BenchmarkSign(b *testing.B) {
	ring, err := Open(b.TempDir(), "https://assent.example.com")
	require.NoError(b, err)
	for b.Loop() {
		if _, err := ring.Sign(permit.Claims{
			ID: "prm_1", Preconditions: map[string]any{"state.status": "paid"},
		}); err != nil {
			b.Fatal(err)
		}
	}
}
