package pdptest

import (
	"log/slog"
	"strings"
	"sync"
)

// Output holds a server's warnings and errors, as lines of JSON. It is safe for concurrent use.
type Output struct {
	mu   sync.Mutex
	text strings.Builder
}

// Capture is an option that sends the server's output here.
func (o *Output) Capture(config *Config) {
	config.Logger = slog.New(slog.NewJSONHandler(o, &slog.HandlerOptions{Level: slog.LevelWarn}))
}

func (o *Output) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(line)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
