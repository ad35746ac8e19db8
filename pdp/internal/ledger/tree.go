package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"
)

// LeafHash is the RFC 6962 hash of an entry's leaf: its index and time as eight big-endian bytes
// each, then the SHA-256 of its payload. So a payload can be erased and the tree still checks.
func LeafHash(index, micros int64, payloadHash [sha256.Size]byte) tlog.Hash {
	var leaf [16 + sha256.Size]byte
	binary.BigEndian.PutUint64(leaf[0:], uint64(index))
	binary.BigEndian.PutUint64(leaf[8:], uint64(micros))
	copy(leaf[16:], payloadHash[:])
	return tlog.RecordHash(leaf[:])
}

// Grow adds an entry to the tree with that frontier, and gives the entry's Hashes and the new frontier.
// The first frontier is empty.
func Grow(frontier []byte, index, micros int64, payloadHash [sha256.Size]byte) (hashes, grown []byte) {
	completed := bits.TrailingZeros64(^uint64(index))
	node := LeafHash(index, micros, payloadHash)
	hashes = append(append(make([]byte, 0, (2+completed)*tlog.HashSize), payloadHash[:]...), node[:]...)
	for range completed {
		last := len(frontier) - tlog.HashSize
		node, frontier = tlog.NodeHash(tlog.Hash(frontier[last:]), node), frontier[:last]
		hashes = append(hashes, node[:]...)
	}
	return hashes, append(frontier, node[:]...)
}

// Root gives the root of the tree with that frontier.
func Root(frontier []byte) tlog.Hash {
	switch len(frontier) {
	case 0:
		return sha256.Sum256(nil)
	case tlog.HashSize:
		return tlog.Hash(frontier)
	default:
		return tlog.NodeHash(tlog.Hash(frontier[:tlog.HashSize]), Root(frontier[tlog.HashSize:]))
	}
}

// PayloadHash is the SHA-256 of the payload that was logged, which outlives it.
func (e Entry) PayloadHash() []byte { return e.Hashes[:sha256.Size] }

// Hashes reads the tree's stored hashes, for tlog's proofs.
func (l *Ledger) Hashes(ctx context.Context) tlog.HashReader {
	return tlog.HashReaderFunc(func(indexes []int64) ([]tlog.Hash, error) {
		hashes := make([]tlog.Hash, len(indexes))
		for i, index := range indexes {
			level, n := tlog.SplitStoredHashIndex(index)
			last, err := l.Entry(ctx, (n+1)<<level-1) // a subtree's hash lies with its last leaf
			if err != nil {
				return nil, err
			}
			hashes[i] = tlog.Hash(last.Hashes[sha256.Size+level*tlog.HashSize:])
		}
		return hashes, nil
	})
}
