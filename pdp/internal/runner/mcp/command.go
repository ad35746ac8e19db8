package mcp

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/assent-pdp/assent/pdp/internal/visible"
)

// exitTimeout is short because agents give the proxy itself only a few seconds to exit.
const exitTimeout = time.Second

// Command runs an upstream that speaks over stdio. It inherits no ASSENT_ variable.
func Command(argv []string) (Dialer, error) {
	if _, err := exec.LookPath(argv[0]); err != nil {
		return nil, fmt.Errorf("the MCP server's command: %w", err)
	}
	return func() mcp.Transport { return &child{cmd: exec.Command(argv[0], argv[1:]...)} }, nil
}

// child is an MCP server's process. Many servers print log lines among their messages. Most agents ignore those,
// but the SDK's connection would fail on them.
type child struct {
	cmd    *exec.Cmd
	lines  lines
	unread []jsonrpc.Message
	close  func() error

	writing sync.Mutex
	stdin   io.WriteCloser
}

func (c *child) Connect(context.Context) (_ mcp.Connection, err error) {
	c.cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(strings.ToUpper(pair), "ASSENT_")
	})
	c.cmd.Stderr = os.Stderr
	if c.stdin, err = c.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := c.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	c.lines = newLines(stdout)
	c.close = sync.OnceValue(c.stop)
	return c, c.cmd.Start()
}

// Read ends when the process does, or is closed.
func (c *child) Read(context.Context) (jsonrpc.Message, error) {
	for len(c.unread) == 0 {
		line, err := c.lines.next()
		if err != nil {
			return nil, err
		}
		if c.unread, err = decodeBatch(line); err != nil {
			fmt.Fprintln(os.Stderr, visible.String(fmt.Sprintf("%.1000s", []byte(line))))
		}
	}
	message := c.unread[0]
	c.unread = c.unread[1:]
	return message, nil
}

func (c *child) Write(_ context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err = c.stdin.Write(append(data, '\n'))
	return err
}

func (c *child) Close() error { return c.close() }

func (*child) SessionID() string { return "" }

// stop ends the process as MCP specifies: close its input, then SIGTERM, then SIGKILL.
func (c *child) stop() error {
	_ = c.stdin.Close()
	defer time.AfterFunc(exitTimeout, func() { _ = c.cmd.Process.Signal(syscall.SIGTERM) }).Stop()
	defer time.AfterFunc(3*exitTimeout, func() { _ = c.cmd.Process.Kill() }).Stop()
	return c.cmd.Wait()
}
