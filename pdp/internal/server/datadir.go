package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/assent-pdp/assent/pdp/internal/atomicfile"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/rootkey"
	"github.com/assent-pdp/assent/pdp/internal/service"
)

// originFile names the ledger that the data folder serves.
const originFile = "ledger.origin"

// readKey creates a key only if the ledger has none yet. For any other ledger, a new key would be the wrong one.
func (s *Server) readKey(ctx context.Context) (*rootkey.Key, error) {
	head, err := s.Ledger.Head(ctx)
	if err != nil {
		return nil, err
	}
	if len(head.GetPublicKey()) == 0 {
		return rootkey.ReadOrCreate(s.config.DataDir)
	}
	key, err := rootkey.Read(s.config.DataDir)
	if errors.Is(err, os.ErrNotExist) {
		return nil, service.ErrWrongKey
	}
	return key, err
}

// checkOrigin refuses any ledger but the one that this data folder has served before. Otherwise one forgotten flag
// would start a new ledger, on which every used request id and budget is free again.
func (s *Server) checkOrigin(ctx context.Context) error {
	file := filepath.Join(s.config.DataDir, originFile)
	served, err := os.ReadFile(file)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	head, headErr := s.Ledger.Head(ctx)
	if err := cmp.Or(err, headErr); err != nil || strings.TrimSpace(string(served)) == ledger.Lineage(head) {
		return err
	}
	return fmt.Errorf("this data folder has served a ledger that is not in this store: check --database, "+
		"or bring the ledger here with `assent ledger copy` or `assent ledger restore`; "+
		"to forget it and every permit that it gave, delete %s", file)
}

func (s *Server) recordOrigin(ctx context.Context) {
	err := atomicfile.EnsurePrivate(filepath.Join(s.config.DataDir, originFile), func() ([]byte, error) {
		head, err := s.Ledger.Head(ctx)
		return []byte(ledger.Lineage(head) + "\n"), err
	})
	if err != nil { // not fatal: a read-only folder, as replicas may have, cannot start a new ledger
		s.Logger.Info("the data folder cannot note which ledger it serves", "error", err)
	}
}

// logMigration says every few seconds how far a migration has got.
func (s *Server) logMigration() ledger.Progress {
	var last time.Time
	return func(done, total int64) {
		if time.Since(last) >= 2*time.Second || done == total {
			last = time.Now()
			s.Logger.Info("migrating the ledger to format 2", "entries", done, "of", total)
		}
	}
}
