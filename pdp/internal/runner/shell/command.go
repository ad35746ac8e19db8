package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/assent-pdp/assent/pdp/client"
)

// Command is a program to run, with its arguments. Its exported fields are the call's args.
type Command struct {
	Argv    []string `json:"argv"`
	Dir     string   `json:"dir"`
	Program string   `json:"program"`

	// path is Program before its links are resolved. Some programs behave according to that name.
	path string
}

// Find resolves argv's program and the working folder, so that an approval names the real ones.
func Find(argv []string) (*Command, error) {
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("the working folder: %w", err)
	}
	path, err := exec.LookPath(argv[0])
	if err != nil {
		return nil, err
	}
	program, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	if !filepath.IsAbs(program) {
		program = filepath.Join(dir, program)
	}
	if !utf8.ValidString(dir + program) {
		return nil, fmt.Errorf("%q or %q is not UTF-8, so an approval cannot name it: rename it", dir, program)
	}
	return &Command{Argv: argv, Dir: dir, Program: program, path: path}, nil
}

func withoutCredentials() []string {
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "ASSENT_TOKEN=") || strings.HasPrefix(pair, "ASSENT_KEY=")
	})
}

// run returns the exit status that a shell would give, and the outcome to report.
func (c *Command) run(ctx context.Context) (int, error) {
	signals := make(chan os.Signal, len(passedSignals))
	for _, s := range passedSignals {
		if !signal.Ignored(s) { // under nohup the child must go on ignoring it
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)

	now, err := Find(c.Argv)
	if err == nil && (now.Dir != c.Dir || now.Program != c.Program) {
		err = errors.New("the folder or the program is no longer the one that was permitted")
	}
	process := &exec.Cmd{
		Path: c.path, Args: c.Argv, Env: withoutCredentials(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
	err = errors.Join(err, ctx.Err())
	if err == nil {
		process.Path = now.path
		err = process.Start()
	}
	if err != nil {
		return ExitError, fmt.Errorf("%w: %w", client.ErrNotExecuted, err)
	}
	ended := make(chan error, 1)
	go func() { ended <- process.Wait() }()
	for {
		select {
		case s := <-signals:
			if !terminalSent(s) {
				_ = process.Process.Signal(s) // it may have just ended
			}
		case err := <-ended:
			return outcomeOf(process.ProcessState, err)
		}
	}
}

func outcomeOf(state *os.ProcessState, err error) (int, error) {
	if err == nil {
		return 0, nil
	}
	if state == nil {
		return 1, fmt.Errorf("%w: %w", client.ErrUnknown, err)
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), fmt.Errorf("%w: %w", client.ErrUnknown, err)
	}
	return state.ExitCode(), fmt.Errorf("%w: %w", client.ErrFailed, err)
}
