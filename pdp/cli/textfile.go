package cli

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxShortFile has room for a system's whole bundle of certificates.
const maxShortFile = 4 << 20

// readText gives up to limit bytes of UTF-8, with no byte-order mark.
func readText(source io.Reader, limit int) ([]byte, error) {
	return io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), int64(limit)))
}

// readShortFile reads a key, certificates or a checkpoint.
func readShortFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := readText(file, maxShortFile+1)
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
