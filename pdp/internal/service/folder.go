package service

import (
	"context"
	"fmt"
	"strings"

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
	if err := watch.Paths(s.life, s.whenChanged(s.reloadFolder), s.config.PolicyDir); err != nil {
		return err
	}
	return s.activateFolder(ctx)
}

func (s *Service) activateStarter(ctx context.Context) error {
	if s.ledger.Active().Version != "" {
		// If the active policy fails to load, the server logs why and still starts, so an admin can push another.
		if p, err := s.activePolicy(ctx); err == nil && s.config.VerifyPolicy != nil {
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
	err := s.activateFolder(ctx)
	if err == nil {
		s.folderError.Store(nil)
	} else if ctx.Err() == nil {
		s.folderError.Store(new(strings.ToValidUTF8(err.Error(), "\uFFFD")))
		s.config.Logger.Error("the earlier policy still holds", "error", err)
	}
	return err
}

func (s *Service) activateFolder(ctx context.Context) error {
	s.folderMu.Lock() // or an earlier reading could be committed after a later one
	defer s.folderMu.Unlock()
	files, err := source.ReadDir(s.config.PolicyDir)
	var p *policy.Policy
	if err == nil {
		p, err = s.loadPolicy(files)
	}
	if err != nil {
		return fmt.Errorf("the policy folder %s did not load: %w", s.config.PolicyDir, err)
	}
	return s.activate(ctx, p, func(tx *ledger.Tx, stored *assentv1.PolicySource) error {
		if tx.Head.GetFolderVersion() != p.Version() { // so that a restart does not undo a push
			tx.EditHead().FolderVersion = p.Version()
			tx.Activate(p.Version(), stored, assentv1.PolicyOrigin_POLICY_ORIGIN_FOLDER, "")
		}
		return nil
	})
}
