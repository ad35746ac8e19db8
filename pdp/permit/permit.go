// Package permit lets a receiver, the service that makes a change, check Assent's permit for itself
// and so not depend on the runner to have asked.
//
// A [Checker] keeps no record of the permits that it has seen. The receiver stores [Claims.ID] under
// a unique constraint in the change's own transaction, which is what makes a permit good only once.
package permit

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// Config says who the receiver is, and whose permits it takes.
type Config struct {
	// Audience is the receiver's own name, as runners give it to Verify.
	Audience string

	// KeysURL is the server's HTTP address with KeysPath. Set either this or Keys.
	KeysURL string
	// Keys is a copy of the JSON at that address. It does not follow rotation or revocation.
	Keys []byte
	// Plaintext lets KeysURL be http beyond loopback. Whoever can alter that traffic can forge permits.
	Plaintext bool
	// Transport fetches KeysURL; http.DefaultTransport if nil.
	Transport http.RoundTripper

	// Issuer, if set, must be the server's public URL. The keys alone already tell servers apart.
	Issuer string
	// Now is the clock that expiry is checked against; time.Now if nil.
	Now func() time.Time
}

// Call is what the receiver is about to do.
type Call struct {
	Tool     string
	Resource string
	// Args is a JSON object, in any layout. Empty means {}.
	Args []byte
	// RequestID is checked only if it is set.
	RequestID string
}

// Checker checks permit tokens. It is safe for concurrent use; keep one, as it caches keys.
type Checker struct {
	config Config
	keys   interface {
		find(ctx context.Context, id string) (ed25519.PublicKey, error)
	}
}

// NewChecker makes a checker. It fetches nothing until the first check.
func NewChecker(config Config) (*Checker, error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	c := &Checker{config: config}
	var err error
	switch {
	case config.Audience == "":
		err = errors.New("Config.Audience is empty: give the name that runners pass to Verify")
	case (config.KeysURL == "") == (len(config.Keys) == 0):
		err = errors.New("set one of Config.KeysURL and Config.Keys")
	case config.KeysURL != "":
		c.keys, err = newRemoteKeys(config)
	default:
		c.keys, err = parseKeys(config.Keys)
	}
	if err != nil {
		return nil, fmt.Errorf("permit: %w", err)
	}
	return c, nil
}

// Check gives a token's claims if the server signed it, for this receiver and this very call, and it
// has not expired. Args that are secret must be present, but their values are not checked.
func (c *Checker) Check(ctx context.Context, token string, call Call) (*Claims, error) {
	claims, err := c.open(ctx, token)
	if err != nil {
		return nil, err
	}
	for _, claim := range []struct {
		err       error
		has, want string
		optional  bool
	}{
		{ErrIssuer, claims.Issuer, c.config.Issuer, true},
		{ErrAudience, claims.Audience, c.config.Audience, false},
		{ErrTool, claims.Tool, call.Tool, false},
		{ErrResource, claims.Resource, call.Resource, false},
		{ErrRequest, claims.RequestID, call.RequestID, true},
	} {
		if claim.has != claim.want && (claim.want != "" || !claim.optional) {
			return nil, fmt.Errorf("%w: %.200q, not %.200q", claim.err, claim.has, claim.want)
		}
	}
	if ahead := time.Unix(claims.IssuedAt, 0).Sub(c.config.Now()); ahead > maxClockSkew {
		return nil, fmt.Errorf("%w: it is dated %s ahead of this machine's clock, which must agree with the server's",
			ErrExpired, ahead.Round(time.Second))
	}
	if err := claims.checkArgs(call.Args); err != nil {
		return nil, err
	}
	now, expiry := c.config.Now(), time.Unix(claims.ExpiresAt, 0)
	if !now.Before(expiry) {
		return nil, fmt.Errorf("%w: %s ago by this machine's clock, which must agree with the server's",
			ErrExpired, now.Sub(expiry).Round(time.Second))
	}
	return claims, nil
}

// open verifies the signature before it reads any claim.
func (c *Checker) open(ctx context.Context, token string) (*Claims, error) {
	signed, err := jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{jose.EdDSA})
	if err != nil {
		return nil, fmt.Errorf("%w: it must be a JWT signed with EdDSA", ErrMalformed)
	}
	header := signed.Signatures[0].Protected
	if header.ExtraHeaders[jose.HeaderType] != Type || header.KeyID == "" {
		return nil, fmt.Errorf("%w: its header must have a kid and the typ %s", ErrMalformed, Type)
	}
	key, err := c.keys.find(ctx, header.KeyID)
	if err != nil {
		return nil, err
	}
	payload, err := signed.Verify(key)
	if err != nil {
		return nil, ErrSignature
	}
	var claims Claims
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	if err := decoder.Decode(&claims); err != nil || claims.ID == "" {
		return nil, fmt.Errorf("%w: its claims are not a permit's", ErrMalformed)
	}
	return &claims, nil
}

// maxClockSkew is how far in the future a token may be dated. One that a server signed while its clock was a year
// ahead would otherwise last for that year.
const maxClockSkew = 5 * time.Minute
