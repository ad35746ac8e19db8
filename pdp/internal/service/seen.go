package service

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"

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
}

// seenFile does not change once the service has started.
type seenFile struct {
	path    string // empty if the data folder cannot be written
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
	path, id := filepath.Join(dir, seenFileName), severalFolders
	var found seen
	err = editSeen(path, func(seen *seen) {
		if seen.ID == "" || seen.Path != dir {
			seen.ID, seen.Path = rand.Text(), dir
		}
		found = *seen
	})
	if err == nil {
		s.seen, s.access.baseline, id = seenFile{path: path, atStart: found}, found.Principals, found.ID
	} else { // a replica's data folder may be read-only
		s.config.Logger.Info("the data folder cannot note which files the server has seen", "error", err)
	}
	var only bool
	err = s.ledger.Do(ctx, ledger.Command{Lane: ledger.ForPeople, Apply: func(tx *ledger.Tx) error {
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
		return err
	}
	s.seen.onlyFolder = only
	return nil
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
