package shell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/userinput"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

func (g Gate) readState(ctx context.Context) (client.State, error) {
	if g.StateFrom == "" {
		return client.State{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, g.StateTimeout)
	defer cancel()
	reader := exec.CommandContext(ctx, "sh", "-c", g.StateFrom)
	printed := &cappedBuffer{room: userinput.Limits.Bytes}
	reader.Env, reader.WaitDelay = withoutCredentials(), time.Second
	reader.Stdout, reader.Stderr = printed, os.Stderr
	err := reader.Run()
	switch {
	case printed.room < 0:
		return client.State{}, fmt.Errorf("--state-from printed over %d MiB", userinput.Limits.Bytes>>20)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return client.State{}, fmt.Errorf("--state-from took over %s: raise --timeout", words.Duration(g.StateTimeout))
	case err != nil:
		return client.State{}, fmt.Errorf("--state-from: %w", err)
	}
	_, err = userinput.ParseObject("what --state-from printed", string(printed.text))
	return client.State{Facts: json.RawMessage(printed.text)}, err
}

// cappedBuffer keeps a command that never stops printing from filling memory.
type cappedBuffer struct {
	text []byte
	room int
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	b.room -= len(p)
	if b.room < 0 {
		return 0, io.ErrShortWrite
	}
	b.text = append(b.text, p...)
	return len(p), nil
}
