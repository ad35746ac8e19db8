package permit_test

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/pdptest"
	"github.com/assent-pdp/assent/pdp/permit"
)

func TestCheck_AnotherCall_SaysWhatDiffers(t *testing.T) {
	g := startGate(t)
	token, checker := g.token(pdptest.Refund("req-1", 40)), g.checker()
	for _, c := range []struct {
		tool, resource, args, request string
		want                          error
	}{
		{"create_refund", "invoice-42", `{"amount":40}`, "req-1", nil},
		{"create_refund", "invoice-42", ` { "\u0061mount": 0.4e2 }`, "", nil},
		{"get_invoice", "invoice-42", `{"amount":40}`, "req-1", permit.ErrTool},
		{"", "invoice-42", `{"amount":40}`, "req-1", permit.ErrTool},
		{"create_refund", "invoice-43", `{"amount":40}`, "req-1", permit.ErrResource},
		{"create_refund", "", `{"amount":40}`, "req-1", permit.ErrResource},
		{"create_refund", "invoice-42", `{"amount":40}`, "req-2", permit.ErrRequest},
		{"create_refund", "invoice-42", `{"amount":400}`, "req-1", permit.ErrArgs},
		{"create_refund", "invoice-42", `{"amount":40.0000000000000000001}`, "req-1", permit.ErrArgs},
		{"create_refund", "invoice-42", `{"amount":40,"Amount":2400}`, "req-1", permit.ErrArgs},
		{"create_refund", "invoice-42", `{"amount":2400,"amount":40}`, "req-1", permit.ErrArgs},
		{"create_refund", "invoice-42", `{"amount":40}{"amount":2400}`, "req-1", permit.ErrArgs},
		{"create_refund", "invoice-42", `{"amount":` + strings.Repeat("[", 1<<20), "req-1", permit.ErrArgs},
		{"create_refund", "invoice-42", ``, "req-1", permit.ErrArgs},
	} {
		claims, err := checker.Check(t.Context(), token,
			permit.Call{Tool: c.tool, Resource: c.resource, Args: []byte(c.args), RequestID: c.request})
		assert.ErrorIs(t, err, c.want, "%.80v", c)
		assert.Equal(t, c.want == nil, claims != nil)
	}
}

func TestCheck_AnotherReceiverOrIssuer_IsRefused(t *testing.T) {
	g, refund := startGate(t), pdptest.Refund("req-1", 40)
	token := g.token(refund)

	_, err := g.checker(func(c *permit.Config) { c.Audience = "tickets" }).Check(t.Context(), token, received(refund))
	assert.ErrorIs(t, err, permit.ErrAudience)
	_, err = g.checker(func(c *permit.Config) { c.Issuer = "https://assent.example.com" }).
		Check(t.Context(), token, received(refund))
	assert.ErrorIs(t, err, permit.ErrIssuer)
	_, err = startGate(t).checker().Check(t.Context(), token, received(refund))
	assert.ErrorIs(t, err, permit.ErrUnknownKey)
}

func TestCheck_AtThePermitsExpiry_IsRefused(t *testing.T) {
	g, refund := startGate(t), pdptest.Refund("req-1", 40)
	token, checker := g.token(refund), g.checker()

	g.Advance(29 * time.Second)
	_, err := checker.Check(t.Context(), token, received(refund))
	assert.NoError(t, err)
	g.Advance(time.Second)
	_, err = checker.Check(t.Context(), token, received(refund))
	assert.ErrorIs(t, err, permit.ErrExpired)
	assert.ErrorContains(t, err, "ago by this machine's clock")
}

func TestCheck_NotAPermitThatTheKeySigned_IsRefused(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	_, stranger, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	keys, err := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: public, KeyID: "k"}}})
	require.NoError(t, err)
	strangersJWK, err := json.Marshal(jose.JSONWebKey{Key: stranger.Public()})
	require.NoError(t, err)

	g, refund := startGate(t), pdptest.Refund("req-1", 40)
	checker := g.checker(func(c *permit.Config) { c.KeysURL, c.Keys = "", keys })
	header, claims := `{"alg":"EdDSA","kid":"k","typ":"assent-permit+jwt"}`, part(t, g.token(refund), 1)
	with := func(old, replacement string) string { return strings.Replace(header, old, replacement, 1) }
	sign := func(key ed25519.PrivateKey, header, claims string) string {
		return join(header, claims, string(ed25519.Sign(key, []byte(join(header, claims)))))
	}
	mac := hmac.New(sha256.New, public)
	mac.Write([]byte(join(with("EdDSA", "HS256"), claims)))
	good := sign(private, header, claims)

	for name, c := range map[string]struct {
		token string
		want  error
	}{
		"good":                      {good, nil},
		"empty":                     {"", permit.ErrMalformed},
		"cut short":                 {good[:len(good)/2], permit.ErrMalformed},
		"no algorithm":              {join(with("EdDSA", "none"), claims, ""), permit.ErrMalformed},
		"public key as HMAC secret": {join(with("EdDSA", "HS256"), claims, string(mac.Sum(nil))), permit.ErrMalformed},
		"another type":              {sign(private, with(permit.Type, "JWT"), claims), permit.ErrMalformed},
		"a list for a type":         {sign(private, with(`"`+permit.Type+`"`, "[]"), claims), permit.ErrMalformed},
		"no key id":                 {sign(private, with(`"kid":"k",`, ""), claims), permit.ErrMalformed},
		"no claims":                 {sign(private, header, "{}"), permit.ErrMalformed},
		"no expiry": {
			sign(private, header, strings.Replace(claims, `"exp"`, `"x"`, 1)), permit.ErrExpired,
		},
		"another key id": {sign(private, with(`"k"`, `"j"`), claims), permit.ErrUnknownKey},
		"no signature":   {join(header, claims, ""), permit.ErrSignature},
		"another key":    {sign(stranger, header, claims), permit.ErrSignature},
		"a key of its own": {
			sign(stranger, with("{", `{"jwk":`+string(strangersJWK)+","), claims), permit.ErrSignature,
		},
		"altered": {
			join(header, strings.Replace(claims, "dana", "lee", 1), part(t, good, 2)), permit.ErrSignature,
		},
	} {
		_, err := checker.Check(t.Context(), c.token, received(refund))
		assert.ErrorIs(t, err, c.want, name)
	}
}

func TestNewChecker_UnsafeOrUnclearConfig_IsRefused(t *testing.T) {
	for want, config := range map[string]permit.Config{
		"Config.Audience is empty": {KeysURL: "https://assent.example.com/keys"},
		"set one of":               {Audience: audience},
		"use https":                {Audience: audience, KeysURL: "http://assent.example.com/keys"},
		"must be a URL":            {Audience: audience, KeysURL: "assent.example.com"},
		"not a JSON Web Key Set":   {Audience: audience, Keys: []byte("-----BEGIN")},
		"no Ed25519 public key":    {Audience: audience, Keys: []byte(`{"keys": [{"kty": "oct", "k": "AAAA"}]}`)},
	} {
		_, err := permit.NewChecker(config)
		assert.ErrorContains(t, err, want)
	}
}

func TestPackage_AsAReceiverImportsIt_BringsNoPolicyEngineOrDatabase(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(out), "go-jose")
	assert.NotRegexp(t,
		`open-policy-agent|database/sql|sqlite|pdp/internal/(server|service|api|inbox|notify|runner|ledger)`,
		string(out))
}

func BenchmarkCheck(b *testing.B) {
	g, refund := startGate(b), pdptest.Refund("req-1", 40)
	token, checker, call := g.token(refund), g.checker(), received(refund)
	for b.Loop() {
		if _, err := checker.Check(b.Context(), token, call); err != nil {
			b.Fatal(err)
		}
	}
}

func TestCheck_SignedWhileTheServersClockWasAhead_IsRefused(t *testing.T) {
	g, refund := startGate(t), pdptest.Refund("req-1", 40)
	g.Advance(365 * 24 * time.Hour)
	checker := g.checker(func(c *permit.Config) { c.Now = time.Now })
	_, err := checker.Check(t.Context(), g.token(refund), received(refund))
	assert.ErrorIs(t, err, permit.ErrExpired)
}
