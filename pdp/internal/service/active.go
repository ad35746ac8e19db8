package service

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy"
)

// activePolicy is a policy with the version that the ledger stored for it. That version stays even if
// a later release would compute another hash.
type activePolicy struct {
	*policy.Policy
	version string
	err     error // why there is no Policy
}

func (p *activePolicy) evaluate(c *call.Call, now time.Time) (call.Masked, approval.Verdict) {
	masked, verdict := p.Evaluate(c, now)
	verdict.PolicyVersion = p.version
	return masked, verdict
}

// policyCache holds the ledger's policy, loaded.
type policyCache struct {
	options policy.Options
	active  atomic.Pointer[activePolicy]
	// incoming is one that this server is activating, so that it need not be loaded twice.
	incoming atomic.Pointer[policy.Policy]
	loading  sync.Mutex
}

// activePolicy gives the policy that this server last saw active. If another has been activated since,
// the ledger refuses the command with ErrPolicyMoved.
func (s *Service) activePolicy(ctx context.Context) (*activePolicy, error) {
	if p := s.policies.active.Load(); p != nil && p.version == s.ledger.Active().Version {
		return p, p.err
	}
	s.policies.loading.Lock()
	defer s.policies.loading.Unlock()
	version := s.ledger.Active().Version
	if p := s.policies.active.Load(); p != nil && p.version == version {
		return p, p.err
	}

	// Without a policy, not even a deny can be logged: nothing says which values are secret.
	p := &activePolicy{version: version}
	if incoming := s.policies.incoming.Load(); incoming != nil && incoming.Version() == version {
		p.Policy = incoming
	} else if version == "" {
		p.err = newError(codes.FailedPrecondition, "NO_POLICY", "no policy is active: an admin must push one")
	} else {
		source, err := s.ledger.PolicySource(ctx, version)
		if err != nil {
			return nil, err
		}
		if p.Policy, err = policy.Load(source.GetFiles(), s.policies.options); err != nil {
			s.config.Logger.Error("the active policy does not load, so every call is refused", "version", version,
				"error", err)
			p.err = newError(codes.FailedPrecondition, "NO_POLICY",
				"the active policy does not load: an admin must push another")
		}
	}
	s.policies.active.Store(p)
	return p, p.err
}

// freshPolicy is for answers that do not pass through the ledger.
func (s *Service) freshPolicy(ctx context.Context) (*activePolicy, error) {
	if err := s.ledger.Refresh(ctx); err != nil {
		return nil, err
	}
	return s.activePolicy(ctx)
}
