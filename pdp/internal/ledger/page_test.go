package ledger

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAppendPosting_WritesOnlyTheBytesThatDiffer(t *testing.T) {
	page := appendPosting(nil, []byte("abcdefghij"), nil)
	page = appendPosting(page, []byte("aBcdefgHiJ"), []byte("abcdefghij"))
	page = appendPosting(page, []byte("aBz"), []byte("aBcdefgHiJ"))
	assert.Equal(t, "\x0a\xff\x03abcdefghij"+"\x82\x02BHJ"+"\x00\x00\x03\x04z", string(page))
}

func TestPage_GivesBackItsPostings(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var (
		p      page
		want   []string
		before []byte
	)
	for range 20_000 {
		posting, odds := make([]byte, 1+random.IntN(40)), 1+random.IntN(4)
		copy(posting, before)
		for i := range posting {
			if random.IntN(odds) == 0 {
				posting[i] ^= 1 << random.IntN(8)
			}
		}
		if !bytes.HasPrefix(before, posting) { // sorted postings never are
			p.encoded, want, before = appendPosting(p.encoded, posting, before), append(want, string(posting)), posting
		}
	}
	cut := page{encoded: p.encoded[:len(p.encoded)-1]}
	require.NoError(t, p.parse(""))
	assert.Equal(t, want, p.postings)
	assert.ErrorIs(t, cut.parse(""), ErrDamaged)
}

func TestPage_WhoseBoundCannotBeRead_IsNotTakenAsEmpty(t *testing.T) {
	_, err := pageIn(Row{Key: "12345678" + lastBound, Value: []byte{0x7f, 1, 2}})
	assert.ErrorIs(t, err, ErrDamaged)
}
