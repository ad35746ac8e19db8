package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	"github.com/assent-pdp/assent/pdp/internal/atomicfile"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

const seenFileName = "last-seen.json"

// seen is what a data folder remembers of the files that its server last read. With it, a server can tell an edit
// that was made while it was stopped from a file that is stale.
type seen struct {
	// ID names the data folder. A copy at another path gets a new one.
	ID         string             `json:"id"`
	Path       string             `json:"path"`
	Principals *identity.Baseline `json:"principals,omitempty"`
	Policy     seenPolicy         `json:"policy,omitzero"`
}

type seenPolicy struct {
	Path    string `json:"path"`
	Version string `json:"version"`
	activated
}

// activated says when a folder's policy was last found to be the ledger's.
type activated struct {
	Generation int64 `json:"generation"`
	Activation int64 `json:"activation"`
}

// isLost reports whether a restore, or an accepted loss, has gone back to before then.
func (a activated) isLost(head *ledgerv2.Head) bool {
	return a.Generation != head.GetGeneration() && a.Activation >= head.GetRestoredActivation()
}

// seenFile does not change once the service has started.
type seenFile struct {
	path    string // empty if the data folder cannot be written
	id      string
	atStart seen
	// onlyFolder says that no other data folder has served this ledger.
	onlyFolder bool
}

// The note names the one data folder that has served the ledger, or says that there were several.
const (
	foldersNote    = "data folders"
	severalFolders = "several"
)

func (s *Service) openSeen(ctx context.Context) error {
	dir, err := filepath.Abs(s.config.DataDir)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, seenFileName)
	var found seen
	err = editSeen(path, func(seen *seen) {
		if seen.ID == "" || seen.Path != dir {
			seen.ID, seen.Path = rand.Text(), dir
		}
		found = *seen
	})
	if err == nil {
		s.seen, s.access.baseline = seenFile{path: path, id: found.ID, atStart: found}, found.Principals
		s.folderActivated = found.Policy.activated
	} else { // a replica's data folder may be read-only
		s.config.Logger.Info("the data folder cannot note which files the server has seen", "error", err)
	}
	s.seen.onlyFolder, err = s.noteDataFolder(ctx)
	return err
}

// noteDataFolder tells the ledger that this data folder serves it, and reports whether no other has.
func (s *Service) noteDataFolder(ctx context.Context) (bool, error) {
	var only bool
	id := cmp.Or(s.seen.id, severalFolders)
	err := s.ledger.Do(ctx, ledger.Command{Lane: ledger.ForPeople, Apply: func(tx *ledger.Tx) error {
		noted, want := string(tx.Notes.Get(foldersNote)), id
		if noted != "" && noted != id {
			want = severalFolders
		}
		if noted != want {
			tx.Notes.Put(foldersNote, []byte(want))
		}
		only = want != severalFolders
		return nil
	}})
	if err != nil {
		return false, err
	}
	return only, nil
}

// updateSeen runs after the commit. A crash between the two makes the next start record the same edit again.
func (s *Service) updateSeen(change func(*seen)) {
	if s.seen.path == "" {
		return
	}
	if err := editSeen(s.seen.path, change); err != nil {
		s.config.Logger.Warn("the data folder cannot note which files the server has seen", "error", err)
	}
}

func editSeen(path string, change func(*seen)) error {
	return atomicfile.UpdatePrivate(path, func() ([]byte, error) {
		var content seen
		if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &content) != nil {
			content = seen{} // the folder then counts as a new one
		}
		change(&content)
		return json.Marshal(content)
	})
}
