package process

import (
	"encoding/json"
	"strings"
	"sync"
)

// output keeps what a process writes to one stream.
type output struct {
	mu   sync.Mutex
	text strings.Builder
	grew chan struct{} // closed by the next write
}

func newOutput() *output { return &output{grew: make(chan struct{})} }

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	close(o.grew)
	o.grew = make(chan struct{})
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// find returns the fields of the first log line with this message. If there is none yet, it returns a channel that
// closes when there is more output.
func (o *output) find(message string) (map[string]any, <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for line := range strings.Lines(o.text.String()) {
		var fields map[string]any
		if json.Unmarshal([]byte(line), &fields) == nil && fields["msg"] == message {
			return fields, nil
		}
	}
	return nil, o.grew
}
