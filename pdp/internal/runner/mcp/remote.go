package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
	eventStream   = "text/event-stream"
)

// URL reaches an upstream over streamable HTTP, and sends it these headers. No error quotes either.
func URL(endpoint string, headers http.Header) (Dialer, error) {
	u, err := url.Parse(endpoint)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, errors.New("the MCP server's URL must be like https://example.com/mcp")
	case u.Scheme == "http" && !isLoopback(u.Hostname()) && (len(headers) > 0 || u.User != nil):
		return nil, errors.New("a credential for the MCP server would cross the network in the clear: use https")
	}
	return func() mcp.Transport { return &remote{endpoint: endpoint, headers: headers} }, nil
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

var quotedURL = regexp.MustCompile(`"https?://(\\.|[^"\\])*"`)

// withoutURL removes URLs from an error, since one may hold a credential. It matches on the text, because the SDK
// flattens some errors into strings.
func withoutURL(err error) error {
	if !quotedURL.MatchString(err.Error()) {
		return err
	}
	return errors.New(quotedURL.ReplaceAllString(err.Error(), "to the MCP server"))
}

// remote adds to the SDK's HTTP connection two things that the SDK does only for its own client: it sends the
// header that names the agreed revision, and reads the stream of messages that answer no request.
type remote struct {
	mcp.Connection
	endpoint string
	headers  http.Header
	client   *http.Client

	incoming   chan jsonrpc.Message
	open       context.Context
	fail       context.CancelCauseFunc
	initialize atomic.Pointer[jsonrpc.ID]
	version    atomic.Pointer[string]
	listening  atomic.Bool
}

func (r *remote) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	// A redirect would send the call and the headers somewhere that the operator did not name.
	r.client = &http.Client{
		Transport:     r,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	transport := &mcp.StreamableClientTransport{Endpoint: r.endpoint, HTTPClient: r.client}
	if r.Connection, err = transport.Connect(ctx); err != nil {
		return nil, err
	}
	r.incoming = make(chan jsonrpc.Message)
	r.open, r.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	go func() {
		for {
			message, err := r.Connection.Read(r.open)
			if err != nil {
				r.fail(err)
				return
			}
			r.deliver(message)
		}
	}()
	return r, nil
}

func (r *remote) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	maps.Copy(request.Header, r.headers)
	if version := r.version.Load(); version != nil && request.Header.Get(versionHeader) == "" {
		request.Header.Set(versionHeader, *version)
	}
	return http.DefaultTransport.RoundTrip(request)
}

func (r *remote) deliver(message jsonrpc.Message) {
	if response, ok := message.(*jsonrpc.Response); ok {
		if id := r.initialize.Load(); id != nil && *id == response.ID && r.initialize.CompareAndSwap(id, nil) &&
			response.Error == nil {
			r.version.Store(new(peek[string](peek[object](response.Result)["protocolVersion"])))
		}
	}
	select {
	case r.incoming <- message:
	case <-r.open.Done():
	}
}

func (r *remote) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-r.incoming:
		return message, nil
	case <-r.open.Done():
		return nil, context.Cause(r.open)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (r *remote) Write(ctx context.Context, message jsonrpc.Message) error {
	request, isRequest := message.(*jsonrpc.Request)
	switch {
	case !isRequest:
	case request.Method == methodInitialize:
		r.initialize.Store(&request.ID)
	case request.Method == "notifications/initialized" && !r.listening.Swap(true):
		r.startListening()
	case request.IsCall(): // the POST may block until the response, which may need other messages first
		go func() {
			if err := r.Connection.Write(ctx, request); err != nil && ctx.Err() == nil {
				r.deliver(&jsonrpc.Response{ID: request.ID, Error: sanitize(err)})
			}
		}()
		return nil
	}
	if err := r.Connection.Write(ctx, message); err != nil {
		return sanitize(err)
	}
	return nil
}

// codePostFailed is the code that the SDK itself gives a failed POST. It does not come from the server.
const codePostFailed = -32005

// sanitize keeps a JSON-RPC error that the server sent. Any other becomes plain text without URLs, so that it
// cannot be mistaken for the server's.
func sanitize(err error) error {
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code != codePostFailed {
		return refusal
	}
	return errors.New(withoutURL(err).Error())
}

func (r *remote) Close() error {
	r.fail(io.EOF)
	return r.Connection.Close()
}

// startListening returns once the stream is open, so that the server's first messages are not lost. It waits a
// second at most, since a server may hold its headers back until it has something to send.
func (r *remote) startListening() {
	opened := make(chan struct{})
	go func() {
		for ready := sync.OnceFunc(func() { close(opened) }); r.listen(ready); {
			select {
			case <-time.After(time.Second):
			case <-r.open.Done():
			}
		}
	}()
	select {
	case <-opened:
	case <-time.After(time.Second):
	}
}

// listen reads the stream until it ends, and reports whether to open it again.
func (r *remote) listen(ready func()) (again bool) {
	defer ready()
	request, err := http.NewRequestWithContext(r.open, http.MethodGet, r.endpoint, nil)
	if err != nil {
		return false
	}
	request.Header.Set("Accept", eventStream)
	if id := r.SessionID(); id != "" {
		request.Header.Set(sessionHeader, id)
	}
	response, err := r.client.Do(request)
	if err != nil {
		return r.open.Err() == nil
	}
	defer response.Body.Close()
	ready()
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), eventStream) {
		// Retry after a gateway error, or a 409, which means that the server thinks the last stream is still open.
		// Any other status means that the server offers no such stream.
		return response.StatusCode == http.StatusConflict || response.StatusCode >= http.StatusBadGateway
	}
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, maxMessage)
	for data := []byte(nil); lines.Scan() && len(data) <= maxMessage; {
		if more, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:")); isData {
			data = append(append(data, more...), '\n')
		} else if len(lines.Bytes()) == 0 {
			if message, err := jsonrpc.DecodeMessage(data); err == nil { // some events only keep the stream alive
				r.deliver(message)
			}
			data = nil
		}
	}
	return r.open.Err() == nil
}
