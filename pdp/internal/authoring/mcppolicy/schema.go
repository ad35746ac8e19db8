package mcppolicy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The keywords that are carried over, grouped by what they hold. The others either check nothing or must not be
// set by the MCP server: with writeOnly it could hide an argument from reviewers.
var (
	plainKeywords = strings.Fields(`$anchor $ref const default dependentRequired description enum exclusiveMaximum
		exclusiveMinimum format maxContains maximum maxItems maxLength maxProperties minContains minimum minItems
		minLength minProperties multipleOf pattern required type uniqueItems`)
	// A value keyword describes a whole value, so an object there can be closed.
	valueKeywords = strings.Fields(`additionalProperties items patternProperties prefixItems properties`)
	// A part keyword may declare some of the fields of the object that holds it.
	partKeywords  = strings.Fields(`$ref allOf anyOf dependentSchemas else if oneOf then`)
	otherKeywords = strings.Fields(`$defs contains definitions not propertyNames unevaluatedItems
		unevaluatedProperties`)
	mapKeywords = strings.Fields(`$defs definitions dependentSchemas patternProperties properties`)
)

// argsSchema gives a tool's schema in JSON Schema 2020-12, closed to args that it does not declare.
func argsSchema(tool *mcp.Tool) (args map[string]any, exact bool) {
	given, _ := tool.InputSchema.(map[string]any)
	c := converter{exact: true}
	args = c.schema(given, true)
	if inParts(args) {
		delete(args, "additionalProperties")
		args["unevaluatedProperties"] = false
	} else {
		args["additionalProperties"] = false
	}
	if !loads(args) {
		names := map[string]any{}
		properties, _ := given["properties"].(map[string]any)
		for name := range properties {
			names[name] = true
		}
		args, c.exact = map[string]any{"properties": names, "additionalProperties": false}, false
	}
	args["type"] = "object"
	if tool.Description != "" {
		args["description"] = tool.Description
	}
	return args, c.exact
}

func inParts(schema map[string]any) bool {
	return slices.ContainsFunc(partKeywords, func(keyword string) bool { return schema[keyword] != nil })
}

type converter struct{ exact bool }

// schema converts one schema. If it describes a whole value and does not mention additional properties, the result
// refuses them.
func (c *converter) schema(given map[string]any, whole bool) map[string]any {
	schema := map[string]any{}
	_, tuple := given["items"].([]any)
	for keyword, value := range given {
		if tuple && keyword == "items" { // as drafts before 2020-12 write a tuple
			keyword = "prefixItems"
		} else if tuple && keyword == "additionalItems" {
			keyword = "items"
		}
		isValue := slices.Contains(valueKeywords, keyword)
		members, isMap := value.(map[string]any)
		switch {
		case keyword == "pattern" && !compiles(value),
			slices.Contains([]string{"dependencies", "$dynamicRef", "$recursiveRef"}, keyword):
			c.exact = false
		case slices.Contains(plainKeywords, keyword):
			schema[keyword] = value
		case isMap && slices.Contains(mapKeywords, keyword):
			converted := map[string]any{}
			for name, member := range members {
				converted[name] = c.any(member, whole && isValue)
			}
			schema[keyword] = converted
		case isValue, slices.Contains(partKeywords, keyword), slices.Contains(otherKeywords, keyword):
			schema[keyword] = c.any(value, whole && isValue)
		}
	}
	fields, _ := schema["properties"].(map[string]any)
	if whole && len(fields) > 0 &&
		schema["additionalProperties"] == nil && !inParts(schema) {
		schema["additionalProperties"] = false
	}
	return schema
}

func (c *converter) any(value any, whole bool) any {
	switch value := value.(type) {
	case map[string]any:
		return c.schema(value, whole)
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = c.any(item, whole)
		}
		return list
	default:
		return value
	}
}

// compiles is false for JavaScript regular expressions that Go does not support, such as a lookahead.
func compiles(pattern any) bool {
	text, _ := pattern.(string)
	_, err := regexp.Compile(text)
	return err == nil
}
