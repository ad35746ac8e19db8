package cli

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTLSConfig_FilesSavedOnWindows_AreRead(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	save := func(kind string, der []byte) string {
		path, text := filepath.Join(t.TempDir(), "saved.pem"), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
		require.NoError(t, os.WriteFile(path, []byte("\uFEFF"+strings.ReplaceAll(string(text), "\n", "\r\n")), 0o600))
		return path
	}
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	cert := save("CERTIFICATE", server.Certificate().Raw)

	config, err := (&connection{CA: cert, Cert: cert, Key: save("PRIVATE KEY", key)}).tlsConfig()
	require.NoError(t, err)
	assert.Equal(t, server.Certificate().Raw, config.Certificates[0].Certificate[0])
	_, err = server.Certificate().Verify(x509.VerifyOptions{Roots: config.RootCAs})
	assert.NoError(t, err)
}

func TestWhyUnreachable_AnHTTPPort_NamesTheRightOne(t *testing.T) {
	why := whyUnreachable("error reading server preface: http2: " +
		"frame too large, note that the frame header looked like an HTTP/1.1 header")
	assert.Contains(t, why, "the gRPC address, by default 127.0.0.1:7410")
}
