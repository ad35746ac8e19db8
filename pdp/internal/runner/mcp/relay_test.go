//nolint:staticcheck // Roots, sampling and logging are deprecated, and still in use.
package mcp_test

import (
	"context"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
)

func TestRelay_PromptsResourcesAndTheirNotices_Pass(t *testing.T) {
	onEachRoute(t, func(f *fixture, r route) {
		const uri = "notes://today"
		prompt := func(_ context.Context, r *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return &mcp.GetPromptResult{Description: "for " + r.Params.Arguments["who"]}, nil
		}
		f.upstream.AddPrompt(&mcp.Prompt{Name: "greet"}, prompt)
		f.upstream.AddResource(
			&mcp.Resource{URI: uri, Name: "today"},
			func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
				return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, Text: "rain"}}}, nil
			},
		)
		updated, changed := make(chan string, 1000), make(chan bool, 1000)
		agent := f.connect(r, &mcp.ClientOptions{
			ResourceUpdatedHandler: func(_ context.Context, r *mcp.ResourceUpdatedNotificationRequest) {
				updated <- r.Params.URI
			},
			PromptListChangedHandler: func(context.Context, *mcp.PromptListChangedRequest) { changed <- true },
		})
		ctx := f.Context()

		greeting, err := agent.GetPrompt(ctx,
			&mcp.GetPromptParams{Name: "greet", Arguments: map[string]string{"who": "dana"}})
		require.NoError(f, err)
		require.Equal(f, "for dana", greeting.Description)
		_, err = agent.GetPrompt(ctx, &mcp.GetPromptParams{Name: "absent"})
		require.ErrorContains(f, err, `unknown prompt "absent"`)
		today, err := agent.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri})
		require.NoError(f, err)
		require.Equal(f, "rain", today.Contents[0].Text)
		completed, err := agent.Complete(ctx, &mcp.CompleteParams{Ref: &mcp.CompleteReference{
			Type: "ref/prompt", Name: "greet",
		}, Argument: mcp.CompleteParamsArgument{Name: "who", Value: "dan"}})
		require.NoError(f, err)
		require.Equal(f, []string{"dana"}, completed.Completion.Values)

		// Without a session nothing says when a subscription has begun, so go on until it has.
		require.NoError(f, agent.Subscribe(ctx, &mcp.SubscribeParams{URI: uri}))
		require.Eventually(f, func() bool {
			f.upstream.AddPrompt(&mcp.Prompt{Name: "part"}, prompt)
			return f.upstream.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: uri}) == nil &&
				len(updated) > 0 && len(changed) > 0
		}, 30*time.Second, 50*time.Millisecond)
		require.Equal(f, uri, <-updated)
	})
}

func TestRelay_ServersQuestionsDuringACall_ReachTheAgent(t *testing.T) {
	onEachRoute(t, func(f *fixture, r route) {
		f.tool("work", func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			answers := r.Params.InputResponses
			if answers == nil { // in a session, the SDK's server sends these as requests
				return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{
					"roots":  &mcp.ListRootsParams{},
					"sample": &mcp.CreateMessageParams{MaxTokens: 1},
					"form":   &mcp.ElicitParams{Message: "Sure?", RequestedSchema: map[string]any{"type": "object"}},
				}}, nil
			}
			return says(answers["roots"].(*mcp.ListRootsResult).Roots[0].URI + " " +
				answers["sample"].(*mcp.CreateMessageWithToolsResult).Model + " " +
				answers["form"].(*mcp.ElicitResult).Action), nil
		})
		agent := f.connect(r, &mcp.ClientOptions{
			CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
				return &mcp.CreateMessageResult{
					Model: "small", Role: "assistant", Content: &mcp.TextContent{Text: "hi"},
				}, nil
			},
			ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				return &mcp.ElicitResult{Action: "decline"}, nil
			},
		}, &mcp.Root{URI: "file:///notes"})
		require.Equal(f, "file:///notes small decline", textOf(f.call(agent, "work", `{}`)))
	})
}

func TestRelay_Log_ComesAtTheAgentsLevel(t *testing.T) {
	f := start(t)
	f.tool("work", func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		_ = r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "debug", Data: "detail"})
		return says("done"), r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "error", Data: "trouble"})
	})
	logged := make(chan any, 2)
	agent := f.connect(stdio, &mcp.ClientOptions{
		LoggingMessageHandler: func(_ context.Context, r *mcp.LoggingMessageRequest) { logged <- r.Params.Data },
	})
	require.NoError(t, agent.SetLoggingLevel(t.Context(), &mcp.SetLoggingLevelParams{Level: "warning"}))
	f.call(agent, "work", `{}`)
	require.Equal(t, "trouble", next(t, logged))
}
