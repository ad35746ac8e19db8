package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// cancelNoticeTimeout limits how long telling the server of a cancellation can delay the report.
const cancelNoticeTimeout = 2 * time.Second

var (
	errGone    = errors.New("the MCP server has gone")
	errNotSent = errors.New("the request was not sent")
)

// upstream matches an MCP server's responses with the requests that were sent to it.
type upstream struct {
	conn mcp.Connection
	gone chan struct{}

	mu      sync.Mutex
	waiting map[jsonrpc.ID]chan *jsonrpc.Response
}

func newUpstream(conn mcp.Connection) *upstream {
	return &upstream{conn: conn, gone: make(chan struct{}), waiting: map[jsonrpc.ID]chan *jsonrpc.Response{}}
}

// read delivers responses, and passes the server's own requests and notifications to unasked, until the server has
// gone.
func (u *upstream) read(ctx context.Context, unasked func(context.Context, *jsonrpc.Request)) error {
	defer close(u.gone)
	for {
		message, err := u.conn.Read(ctx)
		if errors.Is(err, io.EOF) {
			return errGone
		} else if err != nil {
			return fmt.Errorf("%w: %w", errGone, withoutURL(err))
		}
		switch message := message.(type) {
		case *jsonrpc.Request:
			unasked(ctx, message)
		case *jsonrpc.Response:
			if reply := u.take(message.ID); reply != nil {
				reply <- message
			}
		}
	}
}

func (u *upstream) take(id jsonrpc.ID) chan *jsonrpc.Response {
	u.mu.Lock()
	defer u.mu.Unlock()
	reply := u.waiting[id]
	delete(u.waiting, id)
	return reply
}

// ask sends a request under an id of the proxy's own, and waits for its result.
func (u *upstream) ask(ctx context.Context, method string, params []byte) (jsontext.Value, error) {
	return u.send(ctx, &jsonrpc.Request{ID: ownID(), Method: method, Params: params})()
}

// send writes a request now, and gives a function that waits for its result. An error that is a
// *jsonrpc.Error is the server's own answer. If ctx ends first, the server is told.
func (u *upstream) send(ctx context.Context, request *jsonrpc.Request) (wait func() (jsontext.Value, error)) {
	reply := make(chan *jsonrpc.Response, 1)
	err := u.write(ctx, request, reply)
	return func() (jsontext.Value, error) {
		defer u.take(request.ID)
		if err != nil {
			return nil, err
		}
		select {
		case response := <-reply:
			return jsontext.Value(response.Result), response.Error
		case <-u.gone:
		case <-ctx.Done():
		}
		switch {
		case len(reply) > 0: // an answer that came first still counts
			response := <-reply
			return jsontext.Value(response.Result), response.Error
		case ctx.Err() == nil:
			return nil, errGone
		}
		noticeCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelNoticeTimeout)
		defer cancel()
		_ = u.conn.Write(noticeCtx, cancellation(request.ID, context.Cause(ctx).Error())) // it may have gone
		return nil, ctx.Err()
	}
}

func (u *upstream) write(ctx context.Context, request *jsonrpc.Request, reply chan *jsonrpc.Response) error {
	select {
	case <-u.gone:
		return fmt.Errorf("%w: %w", errNotSent, errGone)
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", errNotSent, ctx.Err())
	default:
	}
	u.mu.Lock()
	u.waiting[request.ID] = reply
	u.mu.Unlock()
	return u.conn.Write(ctx, request)
}
