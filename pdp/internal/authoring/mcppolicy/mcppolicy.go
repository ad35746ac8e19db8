// Package mcppolicy writes a first policy for an MCP server: the starter's rules, with the server's
// tools as their data. Nothing that the server says becomes a rule, a comment or a file's name.
package mcppolicy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/assent-pdp/assent/pdp/internal/authoring/scaffold"
	"github.com/assent-pdp/assent/pdp/internal/policy"
	"github.com/assent-pdp/assent/pdp/internal/policy/schema"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
	"github.com/assent-pdp/assent/pdp/internal/visible"
	"github.com/assent-pdp/assent/policies"
)

// Role is the role that each tool is offered to.
const Role = "agent"

const (
	maxTools     = 10_000
	maxNameBytes = 256 // the API's limit on a tool's name
	// listTimeout leaves time for a package runner, such as npx, to download the server.
	listTimeout = 2 * time.Minute
)

// ListTools asks a server for all of its tools.
func ListTools(ctx context.Context, server mcp.Transport, version string) (tools []*mcp.Tool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	// Some servers list a tool only to a client that could answer its questions.
	capabilities := &mcp.ClientCapabilities{
		RootsV2:  &mcp.RootCapabilities{},     //nolint:staticcheck // servers still look for it
		Sampling: &mcp.SamplingCapabilities{}, //nolint:staticcheck // servers still look for it
		Elicitation: &mcp.ElicitationCapabilities{
			Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{},
		},
	}
	self := &mcp.Implementation{Name: "assent", Version: version}
	session, err := mcp.NewClient(self, &mcp.ClientOptions{Capabilities: capabilities}).Connect(ctx, server, nil)
	if err != nil {
		return nil, fmt.Errorf("the MCP server did not answer: %w", err)
	}
	defer session.Close()
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, fmt.Errorf("the MCP server did not list its tools: %w", err)
		}
		tools = append(tools, tool)
		if len(tools) > maxTools {
			return nil, fmt.Errorf("the MCP server lists more than %d tools", maxTools)
		}
	}
	return tools, nil
}

// Files gives a policy that has every tool under review, with notes on what it could not carry over.
func Files(tools []*mcp.Tool) (_ scaffold.Files, notes []string, _ error) {
	schemas := map[string]any{}
	for _, tool := range tools {
		if tool.Name == "" || len(tool.Name) > maxNameBytes || visible.String(tool.Name) != tool.Name ||
			schemas[tool.Name] != nil {
			notes = append(notes, fmt.Sprintf("%+.80q is left out: "+
				"its name is empty, too long, listed twice or has hidden characters", tool.Name))
			continue
		}
		if tool.Name == schema.CatchAll {
			notes = append(notes, fmt.Sprintf("%q is left out: in a policy, that name means every tool", tool.Name))
			continue
		}
		args, exact := argsSchema(tool)
		if !exact {
			notes = append(notes,
				fmt.Sprintf("%+q has a schema that Assent cannot check in full: see to it in schemas.json", tool.Name))
		}
		schemas[tool.Name] = map[string]any{"args": args}
	}
	if len(schemas) == 0 {
		lines := append([]string{"the MCP server lists no tools, so nothing was written"}, notes...)
		return nil, nil, errors.New(strings.Join(lines, "\n"))
	}
	files, err := scaffold.FromPack(policies.Starter)
	if err != nil {
		return nil, nil, err
	}
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return strings.Contains(name, "_test.") })
	guide, _, _ := bytes.Cut(files["data.yaml"], []byte("\ntools:\n"))
	names := slices.Sorted(maps.Keys(schemas))
	files["data.yaml"], files["calls_test.yaml"] = settings(guide, names), tests(names)
	files["schemas.json"], err = schemasFile(schemas)
	return files, notes, err
}

// settings writes data.yaml. A string in Go's ASCII quoting is also valid YAML.
func settings(guide []byte, names []string) []byte {
	text := fmt.Appendf(nil,
		"%s\n#\n# Every tool starts under review. Delete its `review` line to let it pass, or its entry to hide\n"+
			"# and deny it. The schemas are in schemas.json.\ntools:", guide)
	for _, name := range names {
		text = fmt.Appendf(text, "\n  %s:\n    roles: [%s]\n    review: {}\n", strconv.QuoteToASCII(name), Role)
	}
	return text
}

// tests writes table tests that still pass after the author relaxes or removes tools.
func tests(names []string) []byte {
	const test = "\n  - name: %+q\n" +
		"    call: {actor: {id: agent-a, roles: [%s]}, tool: %+q, args: {assent_undeclared_arg: 1}}\n" +
		"    decision: deny\n"
	text := []byte("# Calls, and what must come of them. `assent policy test` runs each as a server would.\n" +
		"calls_test:")
	for _, name := range names {
		text = fmt.Appendf(text, test, name+" takes no undeclared arg", Role, name)
	}
	return fmt.Appendf(text, test, "a tool that is not listed is denied", Role, "assent_unlisted_tool")
}

func schemasFile(schemas map[string]any) ([]byte, error) {
	text, err := json.Marshal(map[string]any{"schemas": schemas}, json.Deterministic(true), jsontext.WithIndent("  "))
	lines := strings.Split(string(text), "\n")
	for i, line := range lines {
		lines[i] = visible.JSON(line)
	}
	return []byte(strings.Join(lines, "\n") + "\n"), err
}

// loads reports whether a policy with this schema would load.
func loads(args map[string]any) bool {
	file, err := schemasFile(map[string]any{"tool": map[string]any{"args": args}})
	if err == nil {
		_, err = policy.Load(source.Files{
			"policy.rego": []byte("package assent\n\nallow := false\n"), "schemas.json": file,
		}, policy.Options{})
	}
	return err == nil
}
