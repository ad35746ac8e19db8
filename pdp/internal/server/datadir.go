package server

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	"github.com/assent-pdp/assent/pdp/internal/atomicfile"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/ledger/sqlstore"
	"github.com/assent-pdp/assent/pdp/internal/rootkey"
	"github.com/assent-pdp/assent/pdp/internal/service"
)

const (
	// originFile names the ledger that the data folder serves.
	originFile = "ledger.origin"
	// firstStart is in the originFile from before the key is made until the ledger has a name. It tells a first start
	// that was killed from a folder that was given the key of a ledger which is somewhere else.
	firstStart = "new"
)

// folderPast is what a data folder says of the ledger that it is for.
type folderPast struct {
	hasKey bool
	origin string // empty if there is no originFile
}

func (s *Server) originPath() string { return filepath.Join(s.config.DataDir, originFile) }

func (s *Server) storedOrigin() (string, error) {
	text, err := os.ReadFile(s.originPath())
	if errors.Is(err, os.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}

// readOrigin comes before the store is opened. A first start writes the origin, the key, the store and the origin
// again, so in this order servers that start together in one folder do not refuse each other's work.
func (s *Server) readOrigin() (past folderPast, err error) {
	_, err = os.Lstat(filepath.Join(s.config.DataDir, rootkey.FileName))
	past.hasKey = err == nil
	if past.origin, err = s.storedOrigin(); err != nil {
		return past, err
	}
	_, err = os.Stat(filepath.Join(s.config.DataDir, sqlstore.LedgerFile))
	if s.config.Database == "" && errors.Is(err, os.ErrNotExist) {
		return past, s.checkOrigin(past, nil) // now, so that a refusal leaves no empty file in the way of a restore
	}
	return past, nil
}

// checkOrigin refuses any ledger but the one that this data folder is for. Otherwise one forgotten flag would start a
// new ledger, on which every used request id and budget is free again.
func (s *Server) checkOrigin(past folderPast, head *ledgerv2.Head) error {
	const waysOut = "check --database, or bring the ledger here with `assent ledger copy` or `assent ledger restore`"
	isEmpty := len(head.GetPublicKey()) == 0
	switch {
	case past.origin != "" && past.origin != firstStart && past.origin != ledger.Lineage(head):
		return fmt.Errorf("this data folder has served a ledger that is not in this store: %s; "+
			"to forget it and every permit that it gave, delete %s and start once with --new-ledger",
			waysOut, s.originPath())
	case past.origin == "" && past.hasKey && isEmpty && !s.config.NewLedger:
		return fmt.Errorf("this data folder has a %s, but its store holds no ledger: %s; if the key has no ledger "+
			"yet, or to forget every permit that it gave, start once with --new-ledger", rootkey.FileName, waysOut)
	case s.config.NewLedger && !isEmpty:
		s.Logger.Warn("the ledger exists, so drop --new-ledger: with it, a wrong --database could start another")
	}
	return nil
}

// readKey creates a key only if the ledger has none yet. For any other ledger, a new key would be the wrong one.
func (s *Server) readKey() (*rootkey.Key, error) {
	hasKey := len(s.Ledger.LastHead().GetPublicKey()) > 0 // first, since another server may be making both
	key, err := rootkey.Read(s.config.DataDir)
	switch {
	case !errors.Is(err, os.ErrNotExist):
		return key, err
	case hasKey:
		return nil, service.ErrWrongKey
	}
	err = atomicfile.EnsurePrivate(s.originPath(), func() ([]byte, error) { return []byte(firstStart + "\n"), nil })
	if err != nil {
		return nil, err
	}
	return rootkey.ReadOrCreate(s.config.DataDir)
}

func (s *Server) originText() ([]byte, error) {
	return []byte(ledger.Lineage(s.Ledger.LastHead()) + "\n"), nil
}

// finishFirstStart names the ledger, once it has a name. Until then the folder could start another, so a failure here
// must stop the server.
func (s *Server) finishFirstStart() error {
	origin, err := s.storedOrigin()
	if err != nil || origin != firstStart || s.Ledger.LastHead().GetOrigin() == "" {
		return err
	}
	return atomicfile.UpdatePrivate(s.originPath(), s.originText)
}

func (s *Server) recordOrigin() error {
	if err := atomicfile.EnsurePrivate(s.originPath(), s.originText); err != nil {
		// Replicas may have a read-only folder. Its key keeps it from starting a new ledger.
		s.Logger.Info("the data folder cannot note which ledger it serves", "error", err)
	}
	return s.finishFirstStart()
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
