//go:build full

package sdk

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
)

// proposal is what an agent asks of a runner.
type proposal struct {
	Billing   string          `json:"billing"`
	RequestID string          `json:"request_id"`
	Agent     string          `json:"agent"`
	Tool      string          `json:"tool"`
	Invoice   string          `json:"invoice"`
	Args      json.RawMessage `json:"args"`
	Wait      bool            `json:"wait"`
}

// answer is what the runner tells the agent: "done", or a refusal's kind and text.
type answer struct{ Kind, Text string }

type runner func(*testing.T, proposal) answer

// startRunner starts a program that takes a proposal a line, and gives an answer a line.
func startRunner(t *testing.T, cmd *exec.Cmd) runner {
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = os.Stderr
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has ended it
	answers := json.NewDecoder(stdout)
	return func(t *testing.T, p proposal) (a answer) {
		require.NoError(t, json.NewEncoder(stdin).Encode(p))
		require.NoError(t, answers.Decode(&a))
		return a
	}
}

func (s *stage) goRunner(t *testing.T, p proposal) answer {
	send := func(method, path string, header http.Header, body []byte) (status int, etag string, text []byte) {
		request, err := http.NewRequestWithContext(t.Context(), method, p.Billing+path, bytes.NewReader(body))
		require.NoError(t, err)
		request.Header = header
		reply, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer reply.Body.Close()
		text, err = io.ReadAll(reply.Body)
		require.NoError(t, err)
		return reply.StatusCode, reply.Header.Get("ETag"), text
	}
	read := func(context.Context) (client.State, error) {
		_, etag, facts := send(http.MethodGet, "/"+p.Invoice, nil, nil)
		return client.State{Facts: json.RawMessage(facts), Version: etag}, nil
	}
	write := func(_ context.Context, permit *client.Permit) error {
		header := http.Header{"If-Match": {permit.GetStateVersion()}, "Idempotency-Key": {permit.GetId()}}
		status, _, _ := send(http.MethodPost, "/"+p.Invoice+"/"+p.Tool, header, permit.Args)
		if status == http.StatusPreconditionFailed {
			return fmt.Errorf("%w: billing answered 412", client.ErrConflict)
		}
		return nil
	}
	options := []client.Option{
		client.OnReview(
			func(review *assentv1.Review) { send(http.MethodPost, "/review?id="+review.GetId(), nil, nil) },
		),
	}
	if !p.Wait {
		options = append(options, client.NoWait())
	}
	actor := client.Actor{ID: p.Agent, OnBehalfOf: "dana", Roles: []string{"support"}}
	call := client.Call{RequestID: p.RequestID, Actor: actor, Tool: p.Tool, Resource: p.Invoice, Args: p.Args}
	_, err := s.runner.Run(t.Context(), call, read, write, options...)
	if _, denied := errors.AsType[*client.DeniedError](err); denied {
		return answer{"Denied", err.Error()}
	}
	if _, waiting := errors.AsType[*client.NeedsReviewError](err); waiting {
		return answer{"NeedsReview", err.Error()}
	}
	assert.NoError(t, err)
	return answer{Kind: "done"}
}
