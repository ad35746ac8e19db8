package ledger

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCache_UnderChurn_GivesWhatWasLastPutWithinItsSize(t *testing.T) {
	const maxSize, keys = 256 << 10, 1000
	random, c, want := rand.New(rand.NewPCG(1, 2)), newCache[int](maxSize), map[string]cached[int]{}
	hits := 0
	for step := range 50_000 {
		key := strconv.Itoa(random.IntN(keys))
		switch choice := random.IntN(10); {
		case step == 25_000:
			c.clear()
			clear(want)
		case choice == 0:
			c.drop(cacheKeyOf(key))
			delete(want, key)
		case choice == 1:
			want[key] = cached[int]{object: &step, objectSize: 1 + random.IntN(500)}
			c.put(cacheKeyOf(key), want[key], int64(step))
		case choice < 6: // records grow, so that cells which short ones free must serve long ones
			text := []byte(strconv.Itoa(step) + ",")
			want[key] = cached[int]{encoded: bytes.Repeat(text, 1000)[:random.IntN(100+step/50)]}
			if choice == 5 {
				want[key] = cached[int]{encoded: want[key].encoded, object: &step}
			}
			c.put(cacheKeyOf(key), want[key], int64(step))
			_, isKept := c.get(key, nil)
			require.True(t, isKept)
		}
		if got, found := c.get(key, nil); found {
			require.Contains(t, want, key)
			if got.object != nil || want[key].objectSize > 0 {
				require.Same(t, want[key].object, got.object)
			} else {
				require.Equal(t, string(want[key].encoded), string(got.encoded))
			}
			hits++
		}
		require.LessOrEqual(t, c.size, maxSize)
	}
	assert.Greater(t, hits, 25_000)
	assert.LessOrEqual(t, int(c.encoded.cells)*cellSize, maxSize, "freed cells are used again")

	for key := range want {
		c.drop(cacheKeyOf(key))
	}
	assert.Zero(t, c.size)
	assert.Empty(t, c.objects)
}

func TestCache_WhenObjectsDisplaceEncodedRecords_GivesBackTheirCells(t *testing.T) {
	const maxSize, recordSize = 1 << 20, 900
	c := newCache[int](maxSize)
	for step := range 10_000 {
		record := cached[int]{encoded: make([]byte, recordSize)}
		if step >= 2000 {
			record = cached[int]{object: &step, objectSize: recordSize}
		}
		c.put(cacheKeyOf(strconv.Itoa(step)), record, int64(step))
		held := int(c.encoded.cells)*cellSize + len(c.objects)*recordSize + len(c.slots)*slotSize
		require.LessOrEqual(t, held, maxSize*5/4+4*recordSize)
	}
	assert.Greater(t, c.size, maxSize*9/10)
}
