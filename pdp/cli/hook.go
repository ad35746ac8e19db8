package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/runner/claudecode"
	"github.com/assent-pdp/assent/pdp/internal/runner/claudecode/facts"
)

// exitBlock is the only status on which Claude Code stops a call. A panic has it too.
const exitBlock exitStatus = 2

type hookCmd struct {
	Install    hookInstallCmd `cmd:"" help:"Add the hook to Claude Code's settings."`
	ClaudeCode claudeCodeCmd  `cmd:"" help:"Answer one of Claude Code's events. Claude Code runs this."`
}

func (*hookCmd) Help() string {
	return example("ASSENT_TOKEN=$(assent token add claude --role runner) assent hook install")
}

// actorFlags name the agent behind a door that has no other way to know it.
type actorFlags struct {
	Actor      string   `placeholder:"ID" help:"The agent's id, if not this door's name."`
	Role       []string `help:"The agent's roles."`
	OnBehalfOf string   `placeholder:"ID" help:"The person it works for, who then cannot vote unless policy says so."`
}

func (f actorFlags) actor(door string) client.Actor {
	return client.Actor{ID: cmp.Or(f.Actor, door), Roles: f.Role, OnBehalfOf: f.OnBehalfOf}
}

// hookFlags are those that install passes on to the hook.
type hookFlags struct {
	MaxWait  time.Duration `default:"2m" help:"How long a call waits for reviewers before it is denied with the link."`
	Patience time.Duration `default:"5s" help:"How long to try for a decision before blocking the call."`
	Data     string        `default:"./assent-data" placeholder:"DIR" help:"The server's data folder, which policy keeps from the agent."`
	Protect  []string      `sep:"none" placeholder:"PATH" help:"Another path that policy keeps from the agent, such as the policy folder. Repeat it for more."`
	actorFlags
	connection
}

// windDown is how long a hook that has given up may take to free a permit and say why.
const windDown = 3 * time.Second

func (f *hookFlags) Validate() error {
	most := claudecode.Timeout - time.Minute
	if f.MaxWait < 0 || f.Patience <= 0 || f.MaxWait > most || f.Patience > (most-f.MaxWait)/2 {
		return fmt.Errorf("--max-wait and twice --patience must be positive and total at most %s, to end before Claude Code's timeout", span(most))
	}
	return nil
}

type claudeCodeCmd struct {
	TokenFile string `placeholder:"FILE" help:"Read the token from this file, and not from ASSENT_TOKEN."`
	hookFlags
}

func (*claudeCodeCmd) Help() string {
	return "Reads a PreToolUse, PostToolUse or PostToolUseFailure event on standard input. Any fault exits with 2, which blocks the call.\n\n" +
		example("assent hook claude-code < event.json")
}

// Run works on another goroutine, so that nothing which hangs can outlast Claude Code's timeout.
func (c *claudeCodeCmd) Run(ctx context.Context) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	work, giveUp := context.WithCancel(ctx)
	defer giveUp()
	end := time.Now().Add(c.MaxWait + 2*c.Patience)
	timer := time.AfterFunc(c.Patience, giveUp)
	defer timer.Stop()

	var answer *claudecode.Answer
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = c.answer(ctx, work, func(*assentv1.Review) { timer.Reset(time.Until(end)) })
		done <- err
	}()
	var err error
	select {
	case err = <-done:
	case <-work.Done():
		select {
		case err = <-done:
		case <-time.After(windDown):
			err = c.tooSlow()
		}
	}
	if err != nil || answer == nil {
		return err
	}
	return printJSONAs(answer)
}

func (c *claudeCodeCmd) tooSlow() error {
	return fmt.Errorf("no answer from %s within %s: check that the server is running, or raise --patience", c.Addr, span(c.Patience))
}

// answer does its work under the second context. The first ends only on a signal.
func (c *claudeCodeCmd) answer(ctx, work context.Context, onReview func(*assentv1.Review)) (answer *claudecode.Answer, err error) {
	event, err := interruptibly(work, func() (*claudecode.Event, error) { return claudecode.ReadEvent(os.Stdin) })
	if err != nil {
		return nil, fmt.Errorf("blocked, as the hook has no event to judge: %w", err)
	}
	err = c.withGate(ctx, event, func(gate claudecode.Gate) (err error) {
		gate.OnReview = onReview
		if event.Name == claudecode.PreToolUse {
			answer, err = gate.Decide(work, event)
		} else {
			err = gate.Report(work, event)
		}
		if err != nil && work.Err() != nil {
			return c.tooSlow()
		}
		return err
	})
	switch {
	case err == nil:
		return answer, nil
	case event.Name == claudecode.PreToolUse:
		return nil, fmt.Errorf("blocked, as there is no decision; tell the user: %w", err)
	default:
		return nil, fmt.Errorf("the call ran, so do not repeat it, but its outcome is not in the log: %w", err)
	}
}

func (c *claudeCodeCmd) withGate(ctx context.Context, event *claudecode.Event, use func(claudecode.Gate) error) error {
	if c.TokenFile != "" {
		token, err := os.ReadFile(c.TokenFile)
		if err != nil {
			return fmt.Errorf("--token-file: %w\n`assent hook install` writes it", err)
		}
		c.Token = strings.TrimSpace(string(token))
	}
	place, err := c.place(event.Dir)
	if err != nil {
		return err
	}
	return c.as(ctx, identity.Runner, func(server *client.Client) error {
		return use(claudecode.Gate{Server: server, Actor: c.actor("claude-code"), Place: place, MaxWait: c.MaxWait})
	})
}

func (c *claudeCodeCmd) place(dir string) (facts.Place, error) {
	project := cmp.Or(os.Getenv("CLAUDE_PROJECT_DIR"), dir)
	home, homeErr := os.UserHomeDir()
	self, selfErr := os.Executable()
	tokens, tokensErr := tokenFolder()
	place := facts.Place{
		Project: project, Dir: dir, Home: home, SearchPath: os.Getenv("PATH"), CDPath: os.Getenv("CDPATH"),
		Secrets:  []string{c.Data, tokens},
		Settings: append([]string{self}, c.Protect...),
	}
	for _, scope := range []string{"local", "project", "user"} {
		place.Settings = append(place.Settings, settingsFile(scope, project, home))
	}
	for _, file := range []string{c.TokenFile, c.Key} {
		if file != "" {
			place.Secrets = append(place.Secrets, absolute(file))
		}
	}
	return place, errors.Join(homeErr, selfErr, tokensErr)
}

// absolute gives the path as it is if there is no working folder, in which case it cannot be opened.
func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}
