package mcp

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// meter is a call's progress: first the proxy's notices while it is held, and then the upstream's.
// It is nil if the agent asked for none.
type meter struct {
	session *session
	id      jsonrpc.ID
	token   jsontext.Value
	notices atomic.Int64
}

// tokenKey is the same however a token is escaped or its number is written.
func tokenKey(token jsontext.Value) string { return fmt.Sprintf("%#v", peek[any](token)) }

func (s *session) newMeter(id jsonrpc.ID, token jsontext.Value) *meter {
	if token.Kind() != '"' && token.Kind() != '0' {
		return nil
	}
	m := &meter{session: s, id: id, token: token}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.meters[tokenKey(token)] = m
	return m
}

func (m *meter) close() {
	if m == nil {
		return
	}
	m.session.mu.Lock()
	defer m.session.mu.Unlock()
	if key := tokenKey(m.token); m.session.meters[key] == m { // a later call may have taken the token
		delete(m.session.meters, key)
	}
}

func (m *meter) notice(ctx context.Context, text string) {
	if m != nil {
		m.session.tellAgent(ctx, notification(methodProgress, map[string]any{"progressToken": m.token, "progress": m.notices.Add(1) - 1, "message": text}))
	}
}

// continueProgress makes the upstream's progress go on from the proxy's notices, since it must only rise.
func (s *session) continueProgress(ctx context.Context, notice *jsonrpc.Request) context.Context {
	params := peek[object](notice.Params)
	s.mu.Lock()
	m := s.meters[tokenKey(params["progressToken"])]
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
	return about(ctx, m.id)
}

type aboutKey struct{}

// about marks what is written with ctx as part of the answer to a request. Over HTTP it then goes
// on that request's stream.
func about(ctx context.Context, id jsonrpc.ID) context.Context {
	return context.WithValue(ctx, aboutKey{}, id)
}
