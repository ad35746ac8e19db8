package mcp

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/visible"
	"github.com/assent-pdp/assent/pdp/internal/watch"
	"github.com/assent-pdp/assent/pdp/internal/yamlfile"
)

// Tools holds the operator's settings, by tool. Only ReadConfig makes any.
type Tools map[string]toolSettings

type toolSettings struct {
	at       string // file and line
	resource call.Path
	state    *stateTool
}

// stateTool is a read-only tool whose result is the state of another's call.
type stateTool struct {
	name    string
	args    map[string]call.Path // paths into the gated call's args
	fixed   call.Object
	mayFail bool
}

// ReadConfig reads a configuration file.
func ReadConfig(path string) (Tools, error) {
	text, err := watch.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("the configuration: %w", err)
	}
	r := &configReader{file: yamlfile.File(path)}
	document, err := r.file.Parse(text)
	if err != nil {
		return nil, err
	}
	if document == nil {
		return nil, fmt.Errorf(`%s is empty: start it with "tools:", or leave out --config`, path)
	}
	tools := r.tools(document.Content[0])
	if len(r.problems) > 0 {
		return nil, errors.Join(r.problems...)
	}
	return tools, nil
}

type configReader struct {
	file     yamlfile.File
	problems []error
}

func (r *configReader) fail(node *yaml.Node, format string, args ...any) {
	r.problems = append(r.problems, r.file.ErrorAt(node, format, args...))
}

func (r *configReader) tools(root *yaml.Node) Tools {
	tools := Tools{}
	var states []*yaml.Node
	r.members(root, []string{"tools"}, func(_, list *yaml.Node) {
		r.members(list, nil, func(name, settings *yaml.Node) {
			tool := toolSettings{at: fmt.Sprintf("%s:%d", r.file, name.Line)}
			r.members(settings, []string{"resource", "state"}, func(key, value *yaml.Node) {
				if key.Value == "resource" {
					tool.resource = r.argPath(value)
				} else {
					tool.state, states = r.state(value), append(states, name)
				}
			})
			tools[r.name(name)] = tool
		})
	})
	for _, name := range states {
		if reader := tools[name.Value].state; reader != nil && tools[reader.name].state != nil {
			r.fail(name, "%q reads this tool's state, so it cannot have a state of its own", reader.name)
		}
	}
	return tools
}

func (r *configReader) state(node *yaml.Node) *stateTool {
	before := len(r.problems)
	state := &stateTool{args: map[string]call.Path{}, fixed: call.Object{}}
	r.members(node, []string{"tool", "args", "fixed", "may_fail"}, func(key, value *yaml.Node) {
		switch key.Value {
		case "tool":
			state.name = r.name(value)
		case "may_fail":
			if value.ShortTag() != "!!bool" || value.Decode(&state.mayFail) != nil {
				r.fail(value, "may_fail must be true or false")
			}
		default:
			r.members(value, nil, func(name, value *yaml.Node) {
				if _, isFixed := state.fixed[name.Value]; isFixed || state.args[name.Value] != nil {
					r.fail(name, "%q is under both args and fixed: keep one", name.Value)
				} else if key.Value == "args" {
					state.args[r.name(name)] = r.argPath(value)
				} else {
					state.fixed[r.name(name)] = r.constant(value)
				}
			})
		}
	})
	if state.name == "" && len(r.problems) == before {
		r.fail(node, `state needs the tool that reads it, as in "tool: read_text_file"`)
	}
	return state
}

// name refuses text that could match no tool or argument, since its settings would be silently ignored.
func (r *configReader) name(node *yaml.Node) string {
	if node.Kind != yaml.ScalarNode || node.ShortTag() != "!!str" || node.Value == "" || !plain(node.Value) {
		r.fail(node, "%+.80q is not a name: write it without spaces, hidden characters or curly quotes", node.Value)
	}
	return node.Value
}

func plain(text string) bool {
	return visible.String(text) == text && !strings.ContainsAny(text, " \u00a0“”‘’")
}

func (r *configReader) argPath(node *yaml.Node) call.Path {
	path, err := call.ParsePath(node.Value)
	if err != nil || len(path) < 2 || path[0] != "args" || !plain(node.Value) && !strings.Contains(node.Value, "[") {
		r.fail(node, "%+.80q is not one of the call's args: write it like args.path", node.Value)
	}
	return path
}

func (r *configReader) constant(node *yaml.Node) any {
	if node.ShortTag() == "!!str" {
		return node.Value
	}
	value, err := call.ParseJSON(node.Value, argLimits)
	if err != nil {
		r.fail(node, "a fixed value is a string, a number as JSON writes it, true, false or null: put text in quotes")
	}
	return value
}

// members visits a mapping's entries in order. Unless known is nil, it refuses any other key.
func (r *configReader) members(node *yaml.Node, known []string, visit func(key, value *yaml.Node)) {
	if node.Kind != yaml.MappingNode || known != nil && len(node.Content) == 0 {
		r.fail(node, `expected indented "key: value" lines here, each with a space after its colon`)
		return
	}
	pairs := slices.Chunk(node.Content, 2)
	if known == nil {
		for pair := range pairs {
			known = append(known, pair[0].Value)
		}
	}
	values, err := r.file.Members(node, known...)
	if err != nil {
		r.problems = append(r.problems, err)
		return
	}
	for pair := range pairs {
		visit(pair[0], values[pair[0].Value])
	}
}
