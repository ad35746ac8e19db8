package bundle

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const minRSABits = 2048

// Key is the public key that bundles must be signed by.
type Key struct {
	public crypto.PublicKey
	// algorithms follow from the key, never from a bundle, so none is an HMAC or "none".
	algorithms []jose.SignatureAlgorithm
}

// ParseKey reads one RSA, ECDSA or Ed25519 public key in PEM.
func ParseKey(file []byte) (*Key, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, err
	}
	const howToMake = "`openssl pkey -in private.pem -pubout` prints the public key"
	block, rest := pem.Decode(text)
	if block == nil {
		return nil, errors.New("it holds no PEM key: " + howToMake)
	}
	var public crypto.PublicKey
	switch another, _ := pem.Decode(rest); {
	case strings.Contains(string(text), "PRIVATE KEY-----"):
		return nil, errors.New("it holds a private key, which a server should never have: " + howToMake)
	case another != nil:
		return nil, errors.New("it holds more than one PEM block: keep one public key")
	case block.Type == "PUBLIC KEY":
		public, err = x509.ParsePKIXPublicKey(block.Bytes)
	case block.Type == "RSA PUBLIC KEY":
		public, err = x509.ParsePKCS1PublicKey(block.Bytes)
	default:
		return nil, fmt.Errorf("it holds a %q, not a public key: %s", block.Type, howToMake)
	}
	if err != nil {
		return nil, fmt.Errorf("its key is damaged (%w): %s", err, howToMake)
	}
	algorithms := algorithmsFor(public)
	if algorithms == nil {
		return nil, fmt.Errorf(
			"its key is too weak or cannot sign: use Ed25519, ECDSA on P-256, P-384 or P-521, "+
				"or RSA of %d bits or more",
			minRSABits,
		)
	}
	return &Key{public: public, algorithms: algorithms}, nil
}

func algorithmsFor(public crypto.PublicKey) []jose.SignatureAlgorithm {
	switch public := public.(type) {
	case ed25519.PublicKey:
		return []jose.SignatureAlgorithm{jose.EdDSA}
	case *ecdsa.PublicKey:
		return map[string][]jose.SignatureAlgorithm{"P-256": {jose.ES256}, "P-384": {jose.ES384},
			"P-521": {jose.ES512}}[public.Params().Name]
	case *rsa.PublicKey:
		if public.N.BitLen() >= minRSABits {
			return []jose.SignatureAlgorithm{jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512}
		}
	}
	return nil
}
