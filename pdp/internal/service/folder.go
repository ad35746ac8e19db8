package service

import (
	"context"
	"errors"
	"fmt"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/policy"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
	"github.com/assent-pdp/assent/pdp/internal/watch"
	"github.com/assent-pdp/assent/policies"
)

// startPolicy activates the policy folder and follows it. Without one, the ledger's policy holds,
// or on a new ledger the starter.
func (s *Service) startPolicy(ctx context.Context) error {
	if s.config.PolicyDir == "" {
		return s.activateStarter(ctx)
	}
	// Watch first, so that no change falls between the load and the watch.
	reloadSoon := s.whenChanged(s.reloadFolder)
	if err := watch.Paths(s.life, func() error { reloadSoon(); return nil }, s.config.PolicyDir); err != nil {
		return err
	}
	s.folderMu.Lock()
	defer s.folderMu.Unlock()
	p, err := s.loadFolder()
	switch {
	case err == nil:
		return s.activateFolder(ctx, p)
	case errors.Is(err, watch.ErrBeingWritten):
		reloadSoon()
	case s.activeFailsToLoad(ctx):
		// After an upgrade, the folder and the ledger can hold the same old policy. A push needs a running server.
	default:
		return err
	}
	s.noteFolderFailure(err)
	return nil
}

func (s *Service) activeFailsToLoad(ctx context.Context) bool {
	p, err := s.activePolicy(ctx)
	return err == nil && p.problems != nil
}

func (s *Service) activateStarter(ctx context.Context) error {
	if s.ledger.Active().Version != "" {
		// If the active policy fails to load, the server logs why and still starts, so an admin can push another.
		if p, err := s.activePolicy(ctx); err == nil && p.problems == nil && s.config.VerifyPolicy != nil {
			if err := s.config.VerifyPolicy(p.Source()); err != nil {
				s.config.Logger.Warn("the active policy could not be activated now, and holds until another is pushed",
					"error", err)
			}
		}
		return nil
	}
	pack, err := policies.Pack(policies.Starter)
	if err != nil {
		return err
	}
	files, err := source.ReadFS(pack)
	if err != nil {
		return err
	}
	p, err := s.loadPolicy(files)
	if err != nil {
		s.config.Logger.Warn("the starter policy was refused, so every call is too until an admin pushes a policy",
			"error", err)
		return nil
	}
	return s.activate(ctx, p, func(tx *ledger.Tx, stored *assentv1.PolicySource) error {
		if tx.Policy.Version == "" { // another server may have been quicker
			tx.Activate(p.Version(), stored, assentv1.PolicyOrigin_POLICY_ORIGIN_STARTER, "")
		}
		return nil
	})
}

func (s *Service) reloadFolder(ctx context.Context) error {
	s.folderMu.Lock() // or an earlier reading could be committed after a later one
	defer s.folderMu.Unlock()
	p, err := s.loadFolder()
	if err == nil {
		err = s.activateFolder(ctx, p)
	}
	if err == nil {
		s.folderError.Store(nil)
	} else if ctx.Err() == nil {
		s.noteFolderFailure(err)
	}
	return err
}

func (s *Service) loadFolder() (p *policy.Policy, _ error) {
	files, err := source.ReadDir(s.config.PolicyDir)
	if errors.Is(err, watch.ErrBeingWritten) {
		return nil, err
	}
	if err == nil {
		p, err = s.loadPolicy(files)
	}
	if err != nil {
		return nil, fmt.Errorf("the policy folder %s did not load: %w", s.config.PolicyDir, err)
	}
	return p, nil
}

func (s *Service) activateFolder(ctx context.Context, p *policy.Policy) error {
	// Mending a test or a file's name does not move the version.
	mendsActive := s.ledger.Active().Version == p.Version() && s.activeFailsToLoad(ctx)
	err := s.activate(ctx, p, func(tx *ledger.Tx, stored *assentv1.PolicySource) error {
		isNew := tx.Head().GetFolderVersion() != p.Version() // so that a restart does not undo a push
		if isNew || mendsActive && tx.Policy.Version == p.Version() {
			tx.EditHead().FolderVersion = p.Version()
			tx.Activate(p.Version(), stored, assentv1.PolicyOrigin_POLICY_ORIGIN_FOLDER, "")
		}
		return nil
	})
	if err != nil {
		return err
	}
	_, _, err = s.policyTrouble(ctx) // which puts any new warning in the output
	return err
}

// noteFolderFailure keeps a failure for the status, and logs it unless it is the same as the last.
func (s *Service) noteFolderFailure(err error) {
	if text := errorText(err); text != s.folderFailure() {
		s.config.Logger.Error("the policy folder's changes are not active", "error", err)
		s.folderError.Store(&text)
	}
}

// folderFailure says why the policy folder last failed to load. It is empty if it loaded.
func (s *Service) folderFailure() string {
	if text := s.folderError.Load(); text != nil {
		return *text
	}
	return ""
}
