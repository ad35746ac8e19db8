package service

import (
	"context"
	"net/url"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/identity"
)

// How long each way in lasts. What a provider said of a person's groups cannot be checked again
// without them, so that session is the shorter.
const (
	linkLife            = 5 * time.Minute
	sessionLife         = 12 * time.Hour
	providerSessionLife = time.Hour
)

var (
	errSignedOut = fault(codes.Unauthenticated, "SIGNED_OUT", "this session has ended: sign in again")
	errLinkSpent = fault(codes.Unauthenticated, "BAD_CREDENTIAL", "that link has been used or has expired: `assent review open` prints a new one")
)

// Session is a person's stay in the inbox. It holds on every server of the ledger.
type Session struct {
	// Secret names the session, and is all that a browser keeps.
	Secret string
	Life   time.Duration
}

// Now is the ledger's time, by which reviews expire.
func (s *Service) Now() time.Time { return s.ledger.Now() }

// CreateSignInLink gives a link that starts one session for the sender of an Authorization header.
// Its secret is in the fragment, which browsers send to no server and put in no Referer.
func (s *Service) CreateSignInLink(ctx context.Context, authorization string, req *assentv1.CreateSignInLinkRequest) (*assentv1.CreateSignInLinkResponse, error) {
	held := credential{Authorization: authorization}
	if _, err := s.personWith(ctx, held); err != nil {
		return nil, err
	}
	if err := s.validator.Validate(req); err != nil {
		return nil, err
	}
	if s.config.ReviewURL == nil {
		return nil, fault(codes.FailedPrecondition, "NO_INBOX", "this server has no inbox")
	}
	link := s.newPass(linkPass, linkLife)
	if err := s.keepPass(ctx, link, held, nil); err != nil {
		return nil, err
	}
	address := strings.TrimSuffix(s.config.ReviewURL(""), "/reviews/") + "/sign-in"
	if id := req.GetReviewId(); id != "" {
		address += "?next=/reviews/" + url.QueryEscape(url.PathEscape(id))
	}
	return &assentv1.CreateSignInLinkResponse{Url: address + "#" + link.secret, ExpiresAt: timestamppb.New(link.expires)}, nil
}

// SignInWithToken starts a session that ends early if the token stops being good.
func (s *Service) SignInWithToken(ctx context.Context, token string) (Session, error) {
	return s.startSession(ctx, credential{Authorization: "Bearer " + token}, sessionLife, nil)
}

// SignInWithLink spends a link's secret on a session.
func (s *Service) SignInWithLink(ctx context.Context, secret string) (Session, error) {
	link := s.passOf(linkPass, secret)
	held, err := s.readPass(ctx, link)
	if err != nil {
		return Session{}, err
	}
	if held == nil {
		return Session{}, errLinkSpent
	}
	return s.startSession(ctx, *held, sessionLife, &link)
}

// SignInVouchedFor starts a session for a person whom the Provider has just authenticated.
func (s *Service) SignInVouchedFor(ctx context.Context, who *identity.Principal) (Session, error) {
	return s.startSession(ctx, credential{ID: who.ID, Groups: who.Groups, Issuer: who.Issuer}, providerSessionLife, nil)
}

func (s *Service) startSession(ctx context.Context, held credential, life time.Duration, spend *pass) (Session, error) {
	if _, err := s.personWith(ctx, held); err != nil {
		return Session{}, err
	}
	session := s.newPass(sessionPass, life)
	if err := s.keepPass(ctx, session, held, spend); err != nil {
		return Session{}, err
	}
	return Session{Secret: session.secret, Life: life}, nil
}

// SignedIn gives the person whose session this is, as they are now.
func (s *Service) SignedIn(ctx context.Context, secret string) (*identity.Principal, error) {
	held, err := s.readPass(ctx, s.passOf(sessionPass, secret))
	if err != nil {
		return nil, err
	}
	if held == nil {
		return nil, errSignedOut
	}
	who, err := s.personWith(ctx, *held)
	if err != nil {
		return nil, errSignedOut
	}
	return who, nil
}

// SignOut ends a session on every server.
func (s *Service) SignOut(ctx context.Context, secret string) error {
	return s.dropPass(ctx, s.passOf(sessionPass, secret))
}

// credential is what a person signed in with: a token, or else a provider's word.
type credential struct {
	Authorization string   `json:"authorization,omitempty"`
	ID            string   `json:"id,omitempty"`
	Groups        []string `json:"groups,omitempty"`
	Issuer        string   `json:"issuer,omitempty"`
}

func (s *Service) personWith(ctx context.Context, held credential) (who *identity.Principal, err error) {
	if held.Issuer != "" {
		who = s.voter(&assentv1.Vote{Reviewer: held.ID, Groups: held.Groups, Issuer: held.Issuer})
	} else if who, err = s.Authenticate(ctx, held.Authorization); err != nil {
		return nil, err
	}
	switch {
	case who == nil:
		return nil, errSignedOut
	case who.Has(identity.Runner):
		return nil, fault(codes.PermissionDenied, "WRONG_ROLE", "%s has the role runner, and only people can sign in", who.ID)
	}
	return who, nil
}
