package audit_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"

	"github.com/stretchr/testify/require"
	"golang.org/x/mod/sumdb/tlog"
	"google.golang.org/grpc"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// liar serves a copy of a real log, which a test may change. The real server refuses to serve a block that was changed.
type liar struct {
	assentv1.AuditServiceClient
	g          *fixture
	entries    []*assentv1.LogEntry
	hashes     []tlog.Hash // the stored tree, in tlog's order
	checkpoint *assentv1.GetCheckpointResponse
}

// lie has the fixture's auditor talk to a liar from now on.
func (g *fixture) lie() *liar {
	l := &liar{g: g, checkpoint: g.checkpoint()}
	for size := l.checkpoint.GetSize(); int64(len(l.entries)) < size; {
		page, err := g.auditor.ExportLog(g.t.Context(),
			&assentv1.ExportLogRequest{StartIndex: int64(len(l.entries)), EndIndex: math.MaxInt64})
		require.NoError(g.t, err)
		l.entries = append(l.entries, page.GetEntries()...)
	}
	l.buildTree()
	g.auditor = l
	return l
}

func leafOf(e *assentv1.LogEntry) tlog.Hash {
	return ledger.LeafHash(e.GetIndex(), e.GetTimeMicros(), [sha256.Size]byte(e.GetPayloadHash()))
}

func (l *liar) buildTree() {
	l.hashes = nil
	for _, e := range l.entries {
		hashes, err := tlog.StoredHashesForRecordHash(e.GetIndex(), leafOf(e), l)
		require.NoError(l.g.t, err)
		l.hashes = append(l.hashes, hashes...)
	}
}

func (l *liar) ReadHashes(indexes []int64) (hashes []tlog.Hash, _ error) {
	for _, index := range indexes {
		hashes = append(hashes, l.hashes[index])
	}
	return hashes, nil
}

func rehash(e *assentv1.LogEntry) {
	hash := sha256.Sum256(e.GetPayload())
	e.PayloadHash = hash[:]
}

// alter changes a payload and its hash.
func (l *liar) alter(index int64) {
	l.entries[index].Payload = otherAmount(l.entries[index].GetPayload())
	rehash(l.entries[index])
}

// alterWithLeaf changes the entry's leaf in the tree too.
func (l *liar) alterWithLeaf(index int64) {
	l.alter(index)
	l.hashes[tlog.StoredHashIndex(0, index)] = leafOf(l.entries[index])
}

// rewrite keeps the first entries, changed, makes all hashes fit, and signs them with the ledger's key.
func (l *liar) rewrite(size int64, change func(*assentv1.LogEntry)) {
	l.entries = l.entries[:size]
	for _, e := range l.entries {
		change(e)
		rehash(e)
	}
	l.buildTree()
	root, err := tlog.TreeHash(size, l)
	require.NoError(l.g.t, err)
	signed, err := l.g.Key.SignNote(fmt.Sprintf("%s\n%d\n%s\n", l.checkpoint.GetOrigin(), size, root))
	require.NoError(l.g.t, err)
	l.checkpoint.Checkpoint, l.checkpoint.Size, l.checkpoint.Root = signed, size, root[:]
}

func (l *liar) GetCheckpoint(
	context.Context, *assentv1.GetCheckpointRequest, ...grpc.CallOption,
) (*assentv1.GetCheckpointResponse, error) {
	return l.checkpoint, nil
}

func (l *liar) ExportLog(
	_ context.Context, req *assentv1.ExportLogRequest, _ ...grpc.CallOption,
) (*assentv1.ExportLogResponse, error) {
	page := &assentv1.ExportLogResponse{}
	for _, e := range l.entries {
		if e.GetIndex() >= req.GetStartIndex() && e.GetIndex() < req.GetEndIndex() && len(page.Entries) < 2048 {
			page.Entries = append(page.Entries, e)
		}
	}
	return page, nil
}

func (l *liar) GetProof(
	_ context.Context, req *assentv1.GetProofRequest, _ ...grpc.CallOption,
) (*assentv1.GetProofResponse, error) {
	proof, err := tlog.ProveRecord(req.GetSize(), req.GetIndex(), l)
	resp := &assentv1.GetProofResponse{}
	for _, hash := range proof {
		resp.Hashes = append(resp.Hashes, hash[:])
	}
	return resp, err
}
