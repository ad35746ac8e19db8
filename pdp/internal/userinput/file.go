// Package userinput reads what a person gives to a command: small files, standard input, and JSON in flags.
package userinput

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxShortFile has room for a system's whole bundle of certificates.
const maxShortFile = 4 << 20

// ReadText reads up to limit bytes of UTF-8, and drops any byte-order mark.
func ReadText(source io.Reader, limit int) ([]byte, error) {
	return io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), int64(limit)))
}

// ReadShortFile reads a key, certificates or a checkpoint.
func ReadShortFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := ReadText(file, maxShortFile+1)
	switch {
	case err != nil:
		return "", err
	case len(text) == 0:
		return "", fmt.Errorf("%s is empty: did the command that wrote it fail?", path)
	case len(text) > maxShortFile:
		return "", fmt.Errorf("%s is over %d MiB: is it the right file?", path, maxShortFile>>20)
	}
	return string(text), nil
}

// ReadKeyPair reads a PEM certificate and its private key.
func ReadKeyPair(certFile, keyFile string) (tls.Certificate, error) {
	cert, certErr := ReadShortFile(certFile)
	key, keyErr := ReadShortFile(keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair([]byte(cert), []byte(key))
}

// Interruptibly returns when read does or when ctx ends, so that Ctrl-C can end a read that blocks.
func Interruptibly[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, errors.New("interrupted")
	}
}
