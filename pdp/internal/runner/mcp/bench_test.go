package mcp_test

import (
	"context"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
)

// BenchmarkCall times an allowed call, one at a time over pipes, with and without the proxy. The
// difference includes Verify and Report, each a durable commit by a server in this process.
func BenchmarkCall(b *testing.B) {
	for _, size := range []struct {
		name  string
		bytes int
	}{{"small", 20}, {"500KB", 500_000}} {
		args := `{"path":"notes/today.txt","content":"` + strings.Repeat("a", size.bytes) + `"}`
		for _, way := range []string{"direct", "proxied"} {
			b.Run(size.name+"/"+way, func(b *testing.B) {
				f := start(b)
				f.upstream.AddTool(
					&mcp.Tool{Name: "work", InputSchema: map[string]any{"type": "object"}},
					func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
						return says("done"), nil
					},
				)
				var transport mcp.Transport
				if way == "direct" {
					transport = f.proxy.Upstream()
				} else {
					transport = f.overPipes()
				}
				agent, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(b.Context(), transport,
					&mcp.ClientSessionOptions{ProtocolVersion: withSessions})
				require.NoError(b, err)
				defer agent.Close()
				for b.Loop() {
					require.Equal(b, "done", textOf(f.call(agent, "work", args)))
				}
			})
		}
	}
}
