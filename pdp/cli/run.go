package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/identity"
)

// Each of these says that the command did not run. They lie just below those that shells keep.
const (
	exitRunWaiting exitStatus = 123
	exitRunDenied  exitStatus = 124
	exitRunFault   exitStatus = 125
)

type runCmd struct {
	Tool      string        `required:"" placeholder:"NAME" help:"The tool's name in policy."`
	StateFrom string        `placeholder:"COMMAND" help:"A shell command that prints the state as a JSON object. It runs before each decision."`
	Resource  string        `placeholder:"NAME" help:"What the command acts on."`
	Note      string        `placeholder:"TEXT" help:"Words for reviewers."`
	RequestID string        `placeholder:"ID" help:"Names the intended effect, which then runs once at most, even if it needs no review."`
	MaxWait   time.Duration `default:"24h" help:"How long to wait for reviewers. With 0s, open the review and stop."`
	actorFlags
	connection
	Command []string `arg:"" passthrough:"partial" help:"The command and its arguments, after --."`
}

func (*runCmd) Help() string {
	return "The exit status is the command's. If it did not run, the status is 123 (still under review), 124 (denied) or 125 (a fault).\n\n" +
		example("assent run --tool deploy --state-from ./release-state.sh -- ./deploy.sh production")
}

func (c *runCmd) Run(ctx context.Context) error {
	argv := c.Command
	if argv[0] == "--" {
		argv = argv[1:]
	}
	if len(argv) == 0 {
		return errors.New("no command: give one after --")
	}
	command, err := findChild(argv)
	if err != nil {
		return err
	}
	proposed := client.Call{RequestID: c.RequestID, Actor: c.actor("shell"), Tool: c.Tool, Resource: c.Resource, Args: command, Note: c.Note}
	options := []client.Option{client.WaitAtMost(c.MaxWait), client.OnReview(func(review *assentv1.Review) {
		remark("assent: %s needs approval: review %s %s", c.Tool, review.GetId(), review.GetUrl())
	})}
	if c.RequestID == "" {
		options = append(options, client.NoRequestID())
	}
	var status exitStatus
	err = c.as(ctx, identity.Runner, func(server *client.Client) error {
		permit, err := server.Verify(ctx, proposed, c.readState, options...)
		if err != nil {
			status = refusalStatus(err)
			return err
		}
		outcome := fmt.Errorf("%w: a reviewer edited the command, and only the one given here can run", client.ErrNotExecuted)
		if !permit.Edited {
			status, outcome = command.run(ctx)
		}
		if err := server.Report(ctx, permit.GetId(), outcome); err != nil {
			remark("assent: the outcome of permit %s is not in the log: %s", permit.GetId(), err)
		}
		if errors.Is(outcome, client.ErrNotExecuted) {
			return outcome
		}
		if status >= exitRunWaiting && status <= exitRunFault {
			remark("assent: the command ran, and %d is its own exit status", int(status))
		}
		return nil
	})
	if status == 0 {
		return err
	}
	if err != nil {
		remark("assent: %s", err)
	}
	return status
}

func refusalStatus(err error) exitStatus {
	if _, ok := errors.AsType[*client.NeedsReviewError](err); ok {
		return exitRunWaiting
	}
	if _, ok := errors.AsType[*client.DeniedError](err); ok {
		return exitRunDenied
	}
	return 0
}

func (c *runCmd) readState(ctx context.Context) (client.State, error) {
	if c.StateFrom == "" {
		return client.State{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	reader := exec.CommandContext(ctx, "sh", "-c", c.StateFrom)
	printed := &cappedBuffer{room: inputLimits.Bytes}
	reader.Env, reader.Stdout, reader.Stderr, reader.WaitDelay = withoutCredentials(), printed, os.Stderr, time.Second
	switch err := reader.Run(); {
	case printed.room < 0:
		return client.State{}, fmt.Errorf("--state-from printed over %d MiB", inputLimits.Bytes>>20)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return client.State{}, fmt.Errorf("--state-from took over %s: raise --timeout", span(c.Timeout))
	case err != nil:
		return client.State{}, fmt.Errorf("--state-from: %w", err)
	}
	_, err := parseObject("what --state-from printed", string(printed.text))
	return client.State{Facts: json.RawMessage(printed.text)}, err
}

// cappedBuffer keeps a command that never stops printing from filling memory.
type cappedBuffer struct {
	text []byte
	room int
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.room -= len(p); b.room < 0 {
		return 0, io.ErrShortWrite
	}
	b.text = append(b.text, p...)
	return len(p), nil
}
