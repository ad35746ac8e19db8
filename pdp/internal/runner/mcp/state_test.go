package mcp_test

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	mcpproxy "github.com/assent-pdp/assent/pdp/internal/runner/mcp"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

const stateConfig = `tools:
  write:
    resource: args.file.id
    state:
      tool: peek
      args: {id: args.file.id}
      fixed: {lines: 10}
`

func (f *fixture) peekGives(result *mcp.CallToolResult) {
	f.tool("peek", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return result, nil })
}

func TestState_ChangedAfterApproval_NeedsAnotherReview(t *testing.T) {
	onEachRoute(t, func(f *fixture, r route) {
		var locked atomic.Bool
		f.tool("peek", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{StructuredContent: map[string]bool{"locked": locked.Load()}}, nil
		})
		f.configure(stateConfig)
		done := begin(f.Context(), f.connect(r, nil), "write", `{"file":{"id":9007199254740993}}`)
		first := f.pending()
		require.Equal(f, "9007199254740993", first.GetCall().GetResource())
		locked.Store(true)
		f.approve(first)

		second := f.pending()
		require.JSONEq(f, `{"locked":true}`, second.GetCall().GetStateJson())
		f.approve(second)
		require.Equal(f, "done", textOf(next(f, done)))
		const peek = `peek {"id":9007199254740993,"lines":10}`
		f.requireRan(peek, peek, peek, `write {"file":{"id":9007199254740993}}`)
		f.requireReports(succeeded, succeeded, succeeded, succeeded)
	})
}

func TestState_IsTheToolsResult(t *testing.T) {
	missing := says("no such file")
	missing.IsError = true
	for want, result := range map[string]*mcp.CallToolResult{
		`{"size":3}`:               says(`{"size": 3}`),
		`{"text":"{size: 3"}`:      says("{size: 3"),
		`{"error":"no such file"}`: missing,
		`{"content":[{"type":"image","mimeType":"image/png","data":"AQ=="}]}`: {
			Content: []mcp.Content{&mcp.ImageContent{MIMEType: "image/png", Data: []byte{1}}},
		},
	} {
		t.Run(want, func(t *testing.T) {
			f := start(t)
			f.proxy.Hold = 0
			f.peekGives(result)
			f.configure(stateConfig + "      may_fail: true\n")
			f.call(f.connect(stdio, nil), "write", `{"file":{"id":"a"}}`)
			require.JSONEq(t, want, f.pending().GetCall().GetStateJson())
		})
	}
}

func TestState_CannotBeRead_StopsTheCall(t *testing.T) {
	f := start(t)
	f.peekGives(&mcp.CallToolResult{IsError: true, Content: says("no such file").Content})
	f.configure(stateConfig)
	agent := f.connect(stdio, nil)
	refusal := func(policy, args string) string {
		f.assent.Push(pdptest.Rego(policy, pdptest.AnyTool))
		result := f.call(agent, "write", args)
		require.True(t, result.IsError)
		return textOf(result)
	}
	const args = `{"file":{"id":"a"}}`
	require.Contains(t, refusal(`allow := true`, `{"file":{"ID":"a"}}`), "args.file.id names what it acts on")
	require.Contains(t, refusal(`allow if input.tool == "write"`, args), "read the state: peek was denied")
	require.Contains(t, refusal("allow := true\nreview contains \"x\" if input.tool == \"peek\"", args),
		"must allow that tool outright")
	f.requireRan()
	require.Contains(t, refusal(`allow := true`, args), "peek failed: no such file")
	f.requireRan(`peek {"id":"a","lines":10}`)
}

func TestReadConfig_Mistake_IsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      " is empty",
		"tool: {}":                              `:1: unknown key "tool"`,
		"tools:\n  write:\n":                    ":2: expected indented",
		"tools:\n  write:\n    resorce: args.a": `:3: unknown key "resorce"`,
		"tools:\n  write:\n    resource: path":  `:3: "path" is not one of the call's args`,
		"tools:\n  “write”: {resource: args.a}": `:2: "\u201cwrite\u201d" ` +
			`is not a name`,
		"tools:\n  w: {state: {may_fail: true}}":                                 ":2: state needs the tool",
		"tools:\n  w: {state: {tool: w}}":                                        `:2: "w" reads this tool's state`,
		"tools: {}\n---\ntools: {}":                                              ":2: a second YAML document",
		"tools:\n\twrite: {}":                                                    ": yaml: line 2",
		"tools:\n  w: {resource: args.a}\n  w: {resource: args.b}":               `:3: duplicate key "w"`,
		"tools:\n  w: {state: {tool: r, may_fail: no}}":                          ":2: may_fail must be true or false",
		"tools:\n  w: {state: {tool: r, fixed: {n: 010}}}":                       ":2: a fixed value is",
		"tools:\n  w: {state: {tool: r, fixed: {n: 1}, args: {n: args.number}}}": `:2: "n" is under both`,
	} {
		path := filepath.Join(t.TempDir(), "mcp.yaml")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := mcpproxy.ReadConfig(path)
		require.ErrorContains(t, err, path+want, text)
	}
}
