package bundle_test

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/policy/bundle"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func publicPEM(private crypto.Signer) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must(x509.MarshalPKIXPublicKey(private.Public()))})
}

func privatePEM(private crypto.Signer) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))})
}

func edKey(seed byte) crypto.Signer { return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, 32)) }

var key = must(bundle.ParseKey(publicPEM(edKey(1))))

// signing gives OPA's arguments to sign the working folder.
func signing(t *testing.T, secret []byte, algorithm string) []string {
	t.Helper()
	return []string{
		"-b",
		".",
		"--signing-key",
		filepath.Join(folder(t, source.Files{"key": secret}), "key"),
		"--signing-alg",
		algorithm,
	}
}

func signed(t *testing.T, files source.Files) source.Files {
	t.Helper()
	return build(t, files, signing(t, privatePEM(edKey(1)), "EdDSA")...)
}

func TestVerify_EachKindOfKey_AcceptsItsBundle(t *testing.T) {
	rsaKey := must(rsa.GenerateKey(rand.Reader, 2048))
	for algorithm, private := range map[string]crypto.Signer{
		"RS256": rsaKey, "PS512": rsaKey, "EdDSA": edKey(1), "ES256": must(ecdsa.GenerateKey(elliptic.P256(),
			rand.Reader)),
	} {
		files := build(t, pdptest.Starter(t), signing(t, privatePEM(private), algorithm)...)
		assert.NoError(t, must(bundle.ParseKey(publicPEM(private))).Verify(files), algorithm)
	}
}

func TestVerify_ChangedBundle_IsRefused(t *testing.T) {
	good := signed(t, pdptest.Starter(t))
	with := func(name string, content []byte) source.Files {
		files := maps.Clone(good)
		if files[name] = content; content == nil {
			delete(files, name)
		}
		return files
	}
	edit := func(name, old, replacement string) source.Files {
		require.Contains(t, string(good[name]), old)
		return with(name, bytes.Replace(good[name], []byte(old), []byte(replacement), 1))
	}
	none := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`))
	noAlgorithm := regexp.MustCompile(`ey[\w-]+(\.[\w-]+\.)[\w-]+`).
		ReplaceAll(good[".signatures.json"], []byte(none+"${1}"))
	scope := filepath.Join(folder(t, source.Files{"claims.json": []byte(`{"scope": "staging"}`)}), "claims.json")

	for name, c := range map[string]struct {
		files source.Files
		want  string
	}{
		"unsigned": {build(t, pdptest.Starter(t), "-b", "."), "not signed"},
		"another key": {build(t, pdptest.Starter(t), signing(t, privatePEM(edKey(2)), "EdDSA")...),
			"not made by the policy key"},
		"HMAC": {build(t, pdptest.Starter(t), signing(t, publicPEM(edKey(1)), "HS256")...),
			"not of the policy key's kind"},
		"none":         {with(".signatures.json", noAlgorithm), "not of the policy key's kind"},
		"no signature": {with(".signatures.json", []byte(`{"signatures": []}`)), "exactly one"},
		"scoped": {build(t, pdptest.Starter(t), append(signing(t, privatePEM(edKey(1)), "EdDSA"),
			"--claims-file", scope)...), "scope"},
		"rules added":      {with("more.rego", []byte("package assent\nallow := true")), `"more.rego" is not covered`},
		"data added":       {with("x/more.yml", []byte("a: 1")), `"x/more.yml" is not covered`},
		"rules removed":    {with("thresholds.rego", nil), `"thresholds.rego" was signed, but is missing`},
		"data removed":     {with("data.json", nil), `"data.json" was signed, but is missing`},
		"manifest removed": {with(".manifest", nil), `".manifest" was signed, but is missing`},
		"rules altered":    {edit("thresholds.rego", "\n", "\r"), `"thresholds.rego" has changed`},
		"data altered":     {edit("data.json", `"max":1000`, `"max":9000`), `"data.json" has changed`},
		"key repeated":     {edit("data.json", `"max":1000`, `"max":9000,"max":1000`), "data.json"},
	} {
		assert.ErrorContains(t, key.Verify(c.files), c.want, name)
	}
}

func TestVerify_YAMLThatOPAHashesAlikeButLoadsOtherwise_IsRefused(t *testing.T) {
	files := pdptest.Rego("allow if input.args.amount <= data.limit")
	files["data.yaml"] = []byte("limit: 0.1\n")
	files["README.md"] = []byte("Signed, and never loaded.")
	dir := folder(t, files)
	opa(t, dir, append([]string{"sign"}, signing(t, privatePEM(edKey(1)), "EdDSA")...)...)
	files = must(source.ReadDir(dir))
	require.NoError(t, key.Verify(files))

	files["data.yaml"] = []byte("limit: 0.100000000000000000001\n")
	assert.ErrorContains(t, key.Verify(files), `reads other values in ["data.yaml"]`)
}

func TestParseKey_AsPeopleSaveIt(t *testing.T) {
	clean := publicPEM(edKey(1))
	for name, file := range map[string][]byte{
		"CRLF":       bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n")),
		"BOM":        append([]byte("\uFEFF"), clean...),
		"UTF-16":     must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(clean)),
		"no newline": bytes.TrimSpace(clean),
	} {
		assert.Equal(t, key, must(bundle.ParseKey(file)), name)
	}
	for want, file := range map[string][]byte{
		"no PEM key":    []byte("a shared secret"),
		"private key":   privatePEM(edKey(1)),
		"more than one": bytes.Repeat(clean, 2),
		"too weak":      publicPEM(must(rsa.GenerateKey(rand.Reader, 1024))), //nolint:gosec // it must be refused
	} {
		_, err := bundle.ParseKey(file)
		assert.ErrorContains(t, err, want)
	}
}

func withKey(config *server.Config) { config.Service.VerifyPolicy = key.Verify }

func TestServer_WithKey_ActivatesOnlySignedPolicies_AndCanGoBack(t *testing.T) {
	s := pdptest.Start(t, withKey)
	require.Empty(t, s.Ledger.Active().Version, "the starter is not signed")
	admin := &identity.Principal{ID: "admin", Roles: []identity.Role{identity.Admin}}
	_, err := s.Service.ActivatePolicy(t.Context(), admin,
		&assentv1.ActivatePolicyRequest{Source: &assentv1.PolicySource{Files: pdptest.Starter(t)}})
	require.ErrorContains(t, err, "not signed")

	first := s.Push(signed(t, pdptest.Starter(t)))
	s.Push(signed(t, pdptest.Rego("allow := false")))
	pulled := must(s.Admin().GetPolicy(t.Context(), &assentv1.GetPolicyRequest{Version: first}))
	assert.Equal(t, first, s.Push(must(bundle.Open(folder(t, pulled.GetSource().GetFiles())))))
}

func TestServer_WithKey_FolderMustBeAnUnpackedSignedBundle(t *testing.T) {
	dir := folder(t, signed(t, pdptest.Starter(t)))
	s := pdptest.Start(t, withKey, func(config *server.Config) { config.Service.PolicyDir = dir })
	require.Equal(t, versionOf(t, pdptest.Starter(t)), s.Ledger.Active().Version)
	require.NoError(t, s.Close())

	require.NoError(t, os.Remove(filepath.Join(dir, "thresholds.rego")))
	_, err := server.Start(t.Context(), s.Config)
	assert.ErrorContains(t, err, "was signed, but is missing")
}
