package vm

import (
	"fmt"
	"text/template"
	"text/template/parse"

	"github.com/open-policy-agent/opa/v1/ast"
)

// renderedSize renders the template into a counter. A template is a program, with loops, recursion and variables, so
// running it is the only way to learn its cost. Loops and calls are made to write padding, so that they count even if
// they write nothing themselves.
func renderedSize(args arguments) float64 {
	const bytesPerCall = 1024
	var values map[string]any
	if err := ast.As(args.value(1), &values); err != nil {
		return 0
	}
	counter := &byteCounter{args: args}
	parsed, err := template.New("template").Funcs(countedFunctions(counter)).Parse(args.text(0))
	if err != nil {
		return 0
	}
	for _, defined := range parsed.Templates() {
		padLoops(defined.Root)
		prependPadding(defined.Root, bytesPerCall)
	}
	_ = parsed.Execute(counter, values) // The count tells whether it was stopped. OPA reports any other error.
	return counter.size
}

func padLoops(list *parse.ListNode) {
	const bytesPerIteration = 32
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		var branch *parse.BranchNode
		switch node := node.(type) {
		case *parse.IfNode:
			branch = &node.BranchNode
		case *parse.WithNode:
			branch = &node.BranchNode
		case *parse.RangeNode:
			branch = &node.BranchNode
			prependPadding(branch.List, bytesPerIteration)
		default:
			continue
		}
		padLoops(branch.List)
		padLoops(branch.ElseList)
	}
}

func prependPadding(list *parse.ListNode, size int) {
	padding := &parse.TextNode{NodeType: parse.NodeText, Text: make([]byte, size)}
	list.Nodes = append([]parse.Node{padding}, list.Nodes...)
}

// countedFunctions replaces the template functions that make text, which a variable could double again and again.
func countedFunctions(counter *byteCounter) template.FuncMap {
	count := func(format string, values []any) error {
		var total, longest float64
		for _, value := range values {
			size := float64(len(fmt.Sprint(value)))
			if _, isText := value.(string); !isText {
				// A width applies to each element of a collection.
				size *= max(1, scanFormat(format).outputSize(0, 0)-float64(len(format)))
			}
			total, longest = total+size, max(longest, size)
			if total > maxTextBytes {
				break
			}
		}
		counter.size += scanFormat(format).outputSize(total, longest)
		if counter.size > maxTextBytes {
			return errCancelled
		}
		return nil
	}
	functions := template.FuncMap{"printf": func(format string, values ...any) (string, error) {
		if err := count(format, values); err != nil {
			return "", err
		}
		return fmt.Sprintf(format, values...), nil
	}}
	for name, function := range map[string]func(...any) string{
		"print": fmt.Sprint, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	} {
		functions[name] = func(values ...any) (string, error) {
			if err := count("", values); err != nil {
				return "", err
			}
			return function(values...), nil
		}
	}
	return functions
}
