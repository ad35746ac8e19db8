package mcp

import (
	"errors"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// NewDialer reaches an upstream by its command or by its URL, whichever is given. Each header is one or
// more lines of "Name: value".
func NewDialer(command []string, endpoint string, headerLines []string) (Dialer, error) {
	switch {
	case (len(command) == 0) == (endpoint == ""):
		return nil, errors.New("name one MCP server: its command after --, or its address with --upstream")
	case len(command) > 0 && len(headerLines) > 0:
		return nil, errors.New("--header is for a server at --upstream: a command takes variables")
	case len(command) > 0:
		return Command(command)
	}
	headers := http.Header{}
	for line := range strings.Lines(strings.TrimSpace(strings.Join(headerLines, "\n"))) {
		name, value, found := strings.Cut(strings.TrimSpace(line), ":")
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New("--header must be like 'Authorization: Bearer TOKEN'")
		}
		headers.Add(name, strings.TrimSpace(value))
	}
	return URL(endpoint, headers)
}
