package service

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// pollEvery is how often the service looks at what the ledger keeps in memory.
const pollEvery = 250 * time.Millisecond

// everyPoll calls work at each poll, until the service drains.
func (s *Service) everyPoll(work func()) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			work()
		case <-s.life.Done():
			return
		}
	}
}

// followStore wakes all waiters when the store falls behind, so that they fail. It resumes when the store has its
// commits again, or their loss has been accepted. A new generation shows a loss that fell between two polls.
func (s *Service) followStore(wasBehind bool, generation int64) {
	resumeSoon := s.whenChanged(s.resume)
	s.everyPoll(func() {
		behind, latest := s.ledger.Behind() != nil, s.ledger.LastHead().GetGeneration()
		if behind == wasBehind && latest == generation {
			return
		}
		wasBehind, generation = behind, latest
		s.waiters.wakeAll()
		if !behind {
			resumeSoon()
		}
	})
}

const notResumed = -1

// resume ends awaitResumed, unless it must be tried again. A folder that does not load holds up no call.
func (s *Service) resume(ctx context.Context) error {
	generation := s.ledger.LastHead().GetGeneration()
	err := s.repeatStart(ctx)
	if !errors.Is(err, ledger.ErrUnavailable) && !errors.Is(err, ledger.ErrOverloaded) {
		s.resumed.Store(generation)
	}
	return err
}

// awaitResumed holds a call for the moment after a loss in which the store's policy may be older than the folder's.
func (s *Service) awaitResumed(ctx context.Context) error {
	for s.resumed.Load() != s.ledger.LastHead().GetGeneration() {
		if err := s.ledger.Fault(); err != nil {
			return err
		}
		select {
		case <-time.After(pollEvery / 10):
		case <-ctx.Done():
			return ctx.Err()
		case <-s.life.Done():
			return errDraining
		}
	}
	return nil
}

// repeatStart runs the commands of a start, which the store may have refused or lost.
func (s *Service) repeatStart(ctx context.Context) error {
	err := s.claimLedger(ctx)
	if err == nil {
		_, err = s.noteDataFolder(ctx)
	}
	if err == nil && s.ledger.Active().Version != "" {
		err = s.reloadPolicy(ctx)
	}
	if err != nil {
		return err
	}
	activate := s.reloadFolder
	if s.config.PolicyDir == "" {
		activate = s.activateStarter
	}
	return errors.Join(activate(ctx), s.accessChanged(ctx))
}

// damage is the last that a call met. It is not the ledger's Fault if calls that read other records still work.
type damage struct {
	cause string
	met   time.Duration // by the ledger's uptime
}

// damageShownFor lets the status forget damage that has been repaired.
const damageShownFor = time.Hour

// noteDamage keeps damage for the status, and logs it unless it is the same as the last.
func (s *Service) noteDamage(err error) {
	if s.recentDamage() != errorText(err) {
		s.config.Logger.Error("a call met damage in the ledger", "error", err)
	}
	s.damage.Store(&damage{cause: errorText(err), met: s.ledger.Uptime()})
}

func (s *Service) recentDamage() string {
	if last := s.damage.Load(); last != nil && s.ledger.Uptime()-last.met < damageShownFor {
		return last.cause
	}
	return ""
}

// storeTrouble names a fault that needs an operator. The cause of any other goes only to the server's output.
func (s *Service) storeTrouble() string {
	fault := s.ledger.Fault()
	if errors.Is(fault, ledger.ErrBehind) || errors.Is(fault, ledger.ErrDamaged) {
		return strings.TrimPrefix(errorText(fault), ledger.ErrUnavailable.Error()+": ")
	}
	return s.recentDamage()
}
