package mcp

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"google.golang.org/grpc/status"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// Offered asks which tools the policy offers the actor.
func (p *Proxy) Offered(ctx context.Context) (*assentv1.ListToolsResponse, error) {
	actor := &assentv1.Actor{Id: p.Actor.ID, OnBehalfOf: p.Actor.OnBehalfOf, Roles: p.Actor.Roles}
	return p.Assent.Policy.ListTools(ctx, &assentv1.ListToolsRequest{Actor: actor})
}

// list gives a page of the upstream's tools, less those that the policy does not offer.
func (s *session) list(ctx context.Context, request *jsonrpc.Request) (jsontext.Value, error) {
	result, err := s.upstream.ask(ctx, methodList, request.Params)
	if err != nil {
		return nil, err
	}
	offered, err := s.Offered(ctx)
	if err != nil {
		s.logError(ctx, "Assent did not list the tools", err)
		return nil, protocolError(jsonrpc.CodeInternalError, "Assent did not say which tools are offered: %s",
			status.Convert(err).Message())
	}
	page := peek[object](result)
	if page["tools"].Kind() != '[' {
		return nil, protocolError(jsonrpc.CodeInternalError, "the MCP server's answer has no list of tools")
	}
	served := map[string]bool{}
	page["tools"] = encode(slices.DeleteFunc(peek[[]object](page["tools"]), func(tool object) bool {
		name := peek[string](tool["name"])
		served[name] = true
		_, found := slices.BinarySearch(offered.GetTools(), name)
		return !found && !offered.GetUndeclared()
	}))
	if page["ttlMs"] != nil { // the list now depends on the actor, and on a policy that may change
		page["ttlMs"], page["cacheScope"] = encode(0), encode("private")
	}
	if whole := page["nextCursor"] == nil && peek[object](request.Params)["cursor"] == nil; whole {
		for name, tool := range s.Tools {
			if !served[name] {
				s.Logger.Warn("the configuration names a tool that the MCP server does not list: check its spelling",
					"at", tool.at, "tool", name)
			}
		}
	}
	return encode(page), nil
}
