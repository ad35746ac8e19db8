package audit

import (
	"bytes"
	"context"
	"math"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// VerifyServer checks a server's whole log. An error means that it could not be checked.
func VerifyServer(ctx context.Context, server assentv1.AuditServiceClient, options Options) (*Report, error) {
	return (&download{server: server, checker: checker{Options: options}}).run(ctx)
}

// download reads a server's log into a checker.
type download struct {
	server  assentv1.AuditServiceClient
	checker checker
	// export, if set, gets the whole log, even past a fault.
	export *exporter

	// next is the index to read next, and segmentStart the first index read under the current checkpoint.
	next, segmentStart int64
	// ahead is the tree up to the end of the page that is being checked.
	ahead tree
}

func (d *download) stopped() bool { return d.checker.failed() && d.export == nil }

func (d *download) run(ctx context.Context) (*Report, error) {
	checkpoint, err := d.checkpoint(ctx)
	for err == nil {
		err = d.readTo(ctx, checkpoint)
		if err != nil || d.checker.failed() || d.next < checkpoint.GetSize() {
			break
		}
		if checkpoint, err = d.checkpoint(ctx); err != nil {
			break
		}
		// A prune that began while the log was being read is logged past the first checkpoint.
		if !d.erasedMeanwhile(checkpoint) {
			err = d.checkPastEnd(ctx, checkpoint.GetSize())
			break
		}
	}
	if err != nil {
		return nil, err
	}
	return d.checker.finish(), nil
}

// erasedMeanwhile reports whether the last segment has an erasure that a prune further on might explain.
func (d *download) erasedMeanwhile(later *assentv1.GetCheckpointResponse) bool {
	erased := d.checker.erased
	return len(erased) > 0 && erased[len(erased)-1].to > d.segmentStart && later.GetSize() > d.next
}

func (d *download) checkpoint(ctx context.Context) (*assentv1.GetCheckpointResponse, error) {
	return d.server.GetCheckpoint(ctx, &assentv1.GetCheckpointRequest{})
}

func (d *download) readTo(ctx context.Context, checkpoint *assentv1.GetCheckpointResponse) error {
	if err := d.checker.checkpoint(checkpoint.GetCheckpoint(), checkpoint.GetPublicKey()); err != nil {
		return err
	}
	if d.export != nil {
		line := &checkpointLine{Checkpoint: checkpoint.GetCheckpoint(), PublicKey: checkpoint.GetPublicKey()}
		if err := d.export.write(line); err != nil {
			return err
		}
	}
	for d.segmentStart = d.next; d.next < checkpoint.GetSize() && !d.stopped(); {
		page, err := d.server.ExportLog(ctx,
			&assentv1.ExportLogRequest{StartIndex: d.next, EndIndex: checkpoint.GetSize()})
		if err != nil || len(page.GetEntries()) == 0 {
			return err
		}
		entries, err := d.withTreeHashes(ctx, page.GetEntries(), checkpoint)
		if err != nil {
			return err
		}
		for i := range entries {
			e := &entries[i]
			event := e.decode()
			d.checker.entry(e, event)
			d.next = max(d.next, e.Index) + 1
			if d.export != nil {
				if err := d.export.entry(e, event); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// withTreeHashes gives each entry the tree hash that the server stores for it, which locates a fault. It computes
// the hashes itself, and fetches them one by one only if the page disagrees with the stored tree.
func (d *download) withTreeHashes(
	ctx context.Context, page []*assentv1.LogEntry, checkpoint *assentv1.GetCheckpointResponse,
) ([]entry, error) {
	entries, inOrder := make([]entry, len(page)), true
	for i, e := range page {
		inOrder = inOrder && e.GetIndex() == d.ahead.size
		entries[i] = entry{
			Index: e.GetIndex(), TimeMicros: e.GetTimeMicros(),
			Payload: e.GetPayload(), PayloadHash: e.GetPayloadHash(),
			TreeHash: bytes.Clone(d.ahead.grow(e.GetTimeMicros(), e.GetPayloadHash())),
		}
	}
	if !inOrder || d.checker.failed() {
		return entries, nil
	}
	if d.ahead.size < checkpoint.GetSize() {
		if stored, err := d.storedFrontier(ctx, d.ahead.size); err != nil || bytes.Equal(stored, d.ahead.frontier) {
			return entries, err
		}
	} else if root := d.ahead.root(); bytes.Equal(root[:], checkpoint.GetRoot()) {
		return entries, nil
	}
	for i := 0; i < len(entries) && entries[i].Index+1 < checkpoint.GetSize(); i++ {
		stored, err := d.storedFrontier(ctx, entries[i].Index+1)
		if err != nil {
			return nil, err
		}
		if !bytes.HasSuffix(stored, entries[i].TreeHash) {
			entries[i].TreeHash = stored[max(len(stored)-tlog.HashSize, 0):]
			break
		}
	}
	return entries, nil
}

// storedFrontier reads the frontier that the server's tree had at a size. It equals the inclusion proof of the
// next entry.
func (d *download) storedFrontier(ctx context.Context, size int64) ([]byte, error) {
	proof, err := d.server.GetProof(ctx,
		&assentv1.GetProofRequest{Size: size + 1, Of: &assentv1.GetProofRequest_Index{Index: size}})
	hashes := proof.GetHashes()
	slices.Reverse(hashes)
	return slices.Concat(hashes...), err
}

// checkPastEnd looks for entries stored past the end of the log. It fetches a later checkpoint to tell them from
// entries that were just committed.
func (d *download) checkPastEnd(ctx context.Context, size int64) error {
	page, err := d.server.ExportLog(ctx, &assentv1.ExportLogRequest{StartIndex: size, EndIndex: math.MaxInt64})
	if err != nil || len(page.GetEntries()) == 0 {
		return err
	}
	later, err := d.checkpoint(ctx)
	if err != nil {
		return err
	}
	for _, e := range page.GetEntries() {
		if e.GetIndex() >= later.GetSize() {
			d.checker.appended(e.GetIndex())
		}
	}
	return nil
}
