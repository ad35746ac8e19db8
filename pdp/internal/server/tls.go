package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/assent-pdp/assent/pdp/internal/watch"
)

// TLSFiles name PEM files, which are loaded again whenever they change. The zero value means no TLS.
type TLSFiles struct {
	Cert, Key string
	// ClientCA, if set, lets runners be known by client certificates that it has signed.
	ClientCA string
}

func (f TLSFiles) load() (*tls.Config, error) {
	if f.Cert == "" || f.Key == "" {
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	}
	cert, certErr := readPEM(f.Cert)
	key, keyErr := readPEM(f.Key)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("the certificate %s with the key %s: %w", f.Cert, f.Key, err)
	}
	config := &tls.Config{
		Certificates: []tls.Certificate{pair},
		MinVersion:   tls.VersionTLS12,
		NextProtos:   []string{"h2", "http/1.1"},
	}
	if f.ClientCA != "" {
		text, err := readPEM(f.ClientCA)
		if err != nil {
			return nil, err
		}
		// People have tokens and no certificates, so a certificate is optional.
		config.ClientAuth, config.ClientCAs = tls.VerifyClientCertIfGiven, x509.NewCertPool()
		if !config.ClientCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s holds no certificate in PEM", f.ClientCA)
		}
	}
	return config, nil
}

func readPEM(file string) ([]byte, error) {
	text, err := watch.ReadFile(file)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	return text, err
}

// watchTLS returns settings that give each new connection the last version of the files that loaded.
func (s *Server) watchTLS(ctx context.Context) (*tls.Config, error) {
	files := s.config.TLS
	if files == (TLSFiles{}) {
		return nil, nil
	}
	var first *tls.Config
	err := watch.UntilWritten(ctx, s.Logger, func() (err error) {
		first, err = files.load()
		return err
	})
	if err != nil {
		return nil, err
	}
	var current atomic.Pointer[tls.Config]
	current.Store(first)
	var last error
	reload := func() error {
		next, err := files.load()
		stillWaiting := errors.Is(err, watch.ErrBeingWritten) && errors.Is(last, watch.ErrBeingWritten)
		if err == nil {
			current.Store(next)
		} else if !stillWaiting {
			s.Logger.Error("the TLS files did not load, so the earlier ones hold", "error", err)
		}
		last = err
		return err
	}

	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.onClose(func() error { stop(); return nil })
	paths := []string{files.Cert, files.Key}
	if files.ClientCA != "" {
		paths = append(paths, files.ClientCA)
	}
	return &tls.Config{
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return current.Load(), nil },
	}, watch.Paths(ctx, reload, paths...)
}
