package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"sort"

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

// Grow adds an entry to the tree with that frontier, which it changes. The first frontier is empty. It also gives the
// hashes of the subtrees that the entry completes, from its own leaf up.
func Grow(frontier []byte, index, micros int64, payloadHash [sha256.Size]byte) (subtrees, grown []byte) {
	completed := bits.TrailingZeros64(^uint64(index))
	node := LeafHash(index, micros, payloadHash)
	subtrees = append(make([]byte, 0, (1+completed)*tlog.HashSize), node[:]...)
	for range completed {
		last := len(frontier) - tlog.HashSize
		node, frontier = tlog.NodeHash(tlog.Hash(frontier[last:]), node), frontier[:last]
		subtrees = append(subtrees, node[:]...)
	}
	return subtrees, append(frontier, node[:]...)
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

// Prove gives prove the tree's hashes, for tlog's proofs.
func (l *Ledger) Prove(ctx context.Context, prove func(tlog.HashReader) error) error {
	return read(ctx, l.store, func(v *view) error { return prove(v) })
}

// ReadHashes implements tlog.HashReader.
func (v *view) ReadHashes(indexes []int64) (hashes []tlog.Hash, err error) {
	hashes = make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		if hashes[i], err = v.subtree(tlog.SplitStoredHashIndex(index)); err != nil {
			return nil, err
		}
	}
	return hashes, nil
}

// subtree gives the hash of a complete subtree. Small and recent ones are not stored, and are computed.
func (v *view) subtree(level int, n int64) (tlog.Hash, error) {
	end := (n + 1) << level
	switch {
	case level >= groupLevel && end <= v.indexed():
		return v.storedSubtree(level, n)
	case level == 0:
		e, err := v.entry(n)
		if err != nil {
			return tlog.Hash{}, err
		}
		return LeafHash(e.Index, e.Time, e.PayloadHash()), nil
	}
	left, err := v.subtree(level-1, 2*n)
	if err != nil {
		return left, err
	}
	right, err := v.subtree(level-1, 2*n+1)
	return tlog.NodeHash(left, right), err
}

func (v *view) storedSubtree(level int, n int64) (hash tlog.Hash, _ error) {
	last, key, found := (n+1)<<level-1, treeKey(level, n), false
	run := v.runs()[sort.Search(len(v.runs()), func(i int) bool { return v.runs()[i].GetToIndex() > last })]
	err := v.ascend(run, key, treeKey(level, n+1), func(posting string) bool {
		found = copy(hash[:], posting[len(key):]) > 0
		return false
	})
	if err == nil && !found {
		err = damagedIndex("the index lacks a hash of the tree at entry %d", last)
	}
	return hash, err
}
