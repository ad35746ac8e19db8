package mcp

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// progressRelay sends a call's progress to the agent: first the proxy's notices while the call is held, and then
// the upstream's. It is nil if the agent did not ask for progress.
type progressRelay struct {
	session *session
	id      jsonrpc.ID
	token   jsontext.Value
	notices atomic.Int64
}

// tokenKey is the same however a token is escaped or its number is written.
func tokenKey(token jsontext.Value) string { return fmt.Sprintf("%#v", peek[any](token)) }

func (s *session) newProgressRelay(id jsonrpc.ID, token jsontext.Value) *progressRelay {
	if token.Kind() != '"' && token.Kind() != '0' {
		return nil
	}
	m := &progressRelay{session: s, id: id, token: token}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.relays[tokenKey(token)] = m
	return m
}

func (m *progressRelay) close() {
	if m == nil {
		return
	}
	m.session.mu.Lock()
	defer m.session.mu.Unlock()
	if key := tokenKey(m.token); m.session.relays[key] == m { // a later call may have taken the token
		delete(m.session.relays, key)
	}
}

func (m *progressRelay) notice(ctx context.Context, text string) {
	if m != nil {
		m.session.tellAgent(ctx, notification(methodProgress,
			map[string]any{"progressToken": m.token, "progress": m.notices.Add(1) - 1, "message": text}))
	}
}

// continueProgress offsets the upstream's progress by the number of the proxy's notices, since progress must only
// rise.
func (s *session) continueProgress(ctx context.Context, notice *jsonrpc.Request) context.Context {
	params := peek[object](notice.Params)
	s.mu.Lock()
	m := s.relays[tokenKey(params["progressToken"])]
	s.mu.Unlock()
	if m == nil {
		return ctx
	}
	if sent := m.notices.Load(); sent > 0 {
		for _, key := range []string{"progress", "total"} {
			if number := peek[float64](params[key]); params[key].Kind() == '0' && !math.IsInf(number, 0) {
				params[key] = encode(number + float64(sent))
			}
		}
		notice.Params = encode(params)
	}
	return forRequest(ctx, m.id)
}

type requestIDKey struct{}

// forRequest marks the messages written with ctx as belonging to a request. Over HTTP they go on its stream.
func forRequest(ctx context.Context, id jsonrpc.ID) context.Context {
	return context.WithValue(ctx, requestIDKey{}, id)
}
