package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// GetCheckpoint signs the log's size and root. It signs only what is committed, so no two
// checkpoints of one origin can disagree.
func (s *Service) GetCheckpoint(
	ctx context.Context, who *identity.Principal, req *assentv1.GetCheckpointRequest,
) (*assentv1.GetCheckpointResponse, error) {
	if err := s.authorize(who, identity.Auditor, req); err != nil {
		return nil, err
	}
	s.flush(ctx)
	head, err := s.ledger.Head(ctx)
	if err != nil {
		return nil, err
	}
	// This comes after the read, so that the head is not that of a store which has gone back unnoticed.
	if err := s.ledger.Refresh(ctx); err != nil {
		return nil, err
	}
	root := ledger.Root(head.GetFrontier())
	signed, err := s.config.Key.SignNote(fmt.Sprintf("%s\n%d\n%s\n", head.GetOrigin(), head.GetSize(), root))
	if err != nil {
		return nil, err
	}
	return &assentv1.GetCheckpointResponse{
		Checkpoint: signed,
		PublicKey:  s.config.Key.VerifierKey(),
		Origin:     head.GetOrigin(),
		Size:       head.GetSize(),
		Root:       root[:],
	}, nil
}

// GetProof proves that an entry, or an earlier log, is part of the log.
func (s *Service) GetProof(
	ctx context.Context, who *identity.Principal, req *assentv1.GetProofRequest,
) (*assentv1.GetProofResponse, error) {
	if err := s.authorize(who, identity.Auditor, req); err != nil {
		return nil, err
	}
	head, err := s.ledger.Head(ctx)
	if err != nil {
		return nil, err
	}
	var proof []tlog.Hash
	size := req.GetSize()
	switch {
	case size > head.GetSize():
		err = BadRequest(fmt.Errorf("the log has %d entries, not %d", head.GetSize(), size))
	case req.GetIndex() >= size || req.GetEarlierSize() > size:
		err = BadRequest(fmt.Errorf("what is to be proved lies beyond a tree of size %d", size))
	default:
		err = s.ledger.Prove(ctx, func(hashes tlog.HashReader) (err error) {
			if req.GetEarlierSize() > 0 {
				proof, err = tlog.ProveTree(size, req.GetEarlierSize(), hashes)
			} else {
				proof, err = tlog.ProveRecord(size, req.GetIndex(), hashes)
			}
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	resp := &assentv1.GetProofResponse{}
	for _, hash := range proof {
		resp.Hashes = append(resp.Hashes, hash[:])
	}
	return resp, nil
}

// ExportLog reads the log as it was hashed.
func (s *Service) ExportLog(
	ctx context.Context, who *identity.Principal, req *assentv1.ExportLogRequest,
) (*assentv1.ExportLogResponse, error) {
	if err := s.authorize(who, identity.Auditor, req); err != nil {
		return nil, err
	}
	entries, err := s.ledger.Entries(ctx, req.GetStartIndex(), req.GetEndIndex())
	if err != nil {
		return nil, err
	}
	if len(entries) > 0 {
		s.logExport(ctx, who, req)
	}
	resp := &assentv1.ExportLogResponse{Entries: make([]*assentv1.LogEntry, len(entries))}
	for i, e := range entries {
		hash := e.PayloadHash()
		resp.Entries[i] = &assentv1.LogEntry{
			Index:       e.Index,
			TimeMicros:  e.Time,
			Payload:     e.Payload(),
			PayloadHash: hash[:],
		}
	}
	return resp, nil
}

// pruneFor is how long one call of PruneLog works before it says how far it has got.
const pruneFor = time.Second

// PruneLog erases the payloads of old entries.
func (s *Service) PruneLog(
	ctx context.Context, who *identity.Principal, req *assentv1.PruneLogRequest,
) (*assentv1.PruneLogResponse, error) {
	if err := s.authorize(who, identity.Admin, req); err != nil {
		return nil, err
	}
	if req.GetBefore().AsTime().After(s.ledger.Now()) {
		return nil, BadRequest(errors.New("before: that time has not come yet"))
	}
	erased, target, err := s.ledger.Prune(ctx, req.GetBefore().AsTime(), who.ID, pruneFor)
	if err != nil {
		return nil, err
	}
	return &assentv1.PruneLogResponse{ErasedIndex: erased, TargetIndex: target}, nil
}
