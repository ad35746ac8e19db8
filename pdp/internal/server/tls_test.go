package server_test

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

// issue makes a certificate for loopback and some names. Without an issuer, it is an authority.
func issue(t *testing.T, issuer *tls.Certificate, names ...string) *tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	for _, name := range names {
		if uri, _ := url.Parse(name); uri.Scheme != "" {
			template.URIs = append(template.URIs, uri)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	der, err := x509.CreateCertificate(nil, template, issuer.Leaf, public, issuer.PrivateKey)
	require.NoError(t, err)
	leaf, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, Leaf: leaf, PrivateKey: private}
}

const byteOrderMark = "\ufeff" // as Windows saves a file

func write(t *testing.T, cert *tls.Certificate, certFile, keyFile string) {
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(
		certFile,
		append(
			[]byte(byteOrderMark),
			pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]})...),
		0o600,
	))
	require.NoError(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}

func startTLS(t *testing.T) (s *pdptest.Server, ca *tls.Certificate, roots *x509.CertPool) {
	ca, roots = issue(t, nil), x509.NewCertPool()
	roots.AddCert(ca.Leaf)
	dir := t.TempDir()
	files := server.TLSFiles{
		Cert:     filepath.Join(dir, "cert"),
		Key:      filepath.Join(dir, "key"),
		ClientCA: filepath.Join(dir, "ca"),
	}
	write(t, ca, files.ClientCA, filepath.Join(dir, "ca key"))
	write(t, issue(t, ca, "first"), files.Cert, files.Key)
	return pdptest.Start(t, func(c *server.Config) {
		c.TLS = files
		require.NoError(t, os.WriteFile(filepath.Join(c.DataDir, identity.FileName), []byte(`
principals:
  - {id: mesh, roles: [runner], certificates: ["spiffe://example.org/ns/agents/sa/runner"]}
  - {id: host, roles: [runner], certificates: [Runner.Example.org]}
`), 0o600))
	}), ca, roots
}

func TestTLS_CertificateIsReplaced_BothPortsServeTheNewOne(t *testing.T) {
	s, ca, roots := startTLS(t)
	assert.True(t, strings.HasPrefix(s.PublicURL, "https://"))
	serves := func(name string) func() bool {
		return func() bool {
			for _, addr := range []string{s.Addr, s.HTTPAddr} {
				conn, err := tls.Dial("tcp", addr,
					&tls.Config{RootCAs: roots, ServerName: name, NextProtos: []string{"h2"}})
				if err != nil {
					return false
				}
				_ = conn.Close()
			}
			return true
		}
	}
	require.True(t, serves("first")())
	require.NoError(t, os.WriteFile(s.Config.TLS.Cert, []byte("half-written"), 0o600))
	require.True(t, serves("first")())
	write(t, issue(t, ca, "second"), s.Config.TLS.Cert, s.Config.TLS.Key)
	require.Eventually(t, serves("second"), time.Minute, 20*time.Millisecond)
}

func TestTLS_ClientCertificate_NamesARunner(t *testing.T) {
	s, ca, roots := startTLS(t)
	runnerOf := func(cert *tls.Certificate, headers ...string) (string, codes.Code) {
		conn, err := grpc.NewClient(s.Addr, grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{
			RootCAs:              roots,
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return cert, nil },
		})))
		require.NoError(t, err)
		defer conn.Close()
		ctx := metadata.AppendToOutgoingContext(t.Context(), headers...)
		resp, err := assentv1.NewPolicyServiceClient(conn).
			Check(ctx, &assentv1.CheckRequest{Call: pdptest.Refund("", 240)})
		return resp.GetReview().GetRunner(), status.Code(err)
	}
	const spiffe = "spiffe://example.org/ns/agents/sa/runner"
	for name, c := range map[string]struct {
		cert    *tls.Certificate
		headers []string
		runner  string
		code    codes.Code
	}{
		"SPIFFE URI": {cert: issue(t, ca, spiffe), runner: "mesh"},
		"DNS name":   {cert: issue(t, ca, "other.example.org", "runner.example.org"), runner: "host"},
		"token alone": {
			cert:    &tls.Certificate{},
			headers: []string{"authorization", "Bearer " + s.Token("plain", identity.Runner)},
			runner:  "plain",
		},
		"bad token as well": {
			cert:    issue(t, ca, spiffe),
			headers: []string{"authorization", "Bearer wrong"},
			code:    codes.Unauthenticated,
		},
		"nothing":           {cert: &tls.Certificate{}, code: codes.Unauthenticated},
		"unknown name":      {cert: issue(t, ca, "*.example.org"), code: codes.Unauthenticated},
		"two runners":       {cert: issue(t, ca, spiffe, "runner.example.org"), code: codes.Unauthenticated},
		"another authority": {cert: issue(t, issue(t, nil), spiffe), code: codes.Unavailable},
	} {
		runner, code := runnerOf(c.cert, c.headers...)
		assert.Equal(t, c.runner, runner, name)
		assert.Equal(t, c.code, code, name)
	}
}
