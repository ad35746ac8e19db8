package policy

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

// toolSchemas are data.schemas[tool]. Either may be nil.
type toolSchemas struct{ args, state *schema }

// schema checks one part of a call.
type schema struct {
	compiled *jsonschema.Schema
	quick    *quickCheck
	secrets  *secrets // nil if it marks none
}

// schemaURL is the name under which each schema is compiled, alone.
const schemaURL = "assent:///schema"

var english = message.NewPrinter(language.English)

func (l *loader) compileSchemas() map[string]toolSchemas {
	value, present := l.data["schemas"]
	tools, ok := value.(call.Object)
	if present && !ok {
		l.addDataProblem(call.Path{"schemas"}, "must map each tool's name to its args and state schemas")
	}
	schemas := make(map[string]toolSchemas, len(tools))
	for tool, entry := range tools {
		parts, _ := entry.(call.Object)
		if len(parts) == 0 {
			l.addDataProblem(call.Path{"schemas", tool}, "must hold a JSON Schema under args, state or both")
		}
		var compiled toolSchemas
		for part, document := range parts {
			switch at := (call.Path{"schemas", tool, part}); part {
			case "args":
				compiled.args = l.compileSchema(at, document)
			case "state":
				compiled.state = l.compileSchema(at, document)
			default:
				l.addDataProblem(at, "is never checked: %s", Suggest(part, []string{"args", "state"}))
			}
		}
		schemas[tool] = compiled
	}
	return schemas
}

func (l *loader) compileSchema(at call.Path, document any) *schema {
	before := len(l.problems)
	if l.checkKeywords(at, document, ""); len(l.problems) > before {
		return nil
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(nil) // the default reads files
	compiler.AssertFormat()
	compiler.RegisterFormat(&jsonschema.Format{Name: passwordFormat, Validate: func(any) error { return nil }})
	err := compiler.AddResource(schemaURL, document)
	var compiled *jsonschema.Schema
	if err == nil {
		compiled, err = compiler.Compile(schemaURL)
	}

	var invalid *jsonschema.SchemaValidationError
	var causes *jsonschema.ValidationError
	var outside *jsonschema.LoadURLError
	switch {
	case err == nil:
		adapt(compiled)
		return &schema{compiled: compiled, quick: newQuickCheck(document, compiled), secrets: findSecrets(compiled)}
	case errors.As(err, &invalid) && errors.As(invalid.Err, &causes):
		for len(causes.Causes) > 0 {
			causes = causes.Causes[0]
		}
		l.addDataProblem(slices.Concat(at, causes.InstanceLocation), "is not valid in a JSON Schema: %s", causes.ErrorKind.LocalizedString(english))
	case errors.As(err, &outside):
		l.addDataProblem(at, "refers to %s, which is outside it: copy that schema under $defs", strings.TrimPrefix(outside.URL, "assent:///"))
	default:
		l.addDataProblem(at, "is not a JSON Schema: %s", strings.ReplaceAll(err.Error(), schemaURL, ""))
	}
	return nil
}

// JSON Schema's keywords, by what they hold.
var (
	subschemaKeywords = strings.Fields(`additionalItems additionalProperties allOf anyOf contains else if items not oneOf
		prefixItems propertyNames then unevaluatedItems unevaluatedProperties`)
	schemaMapKeywords = strings.Fields(`$defs definitions dependencies dependentSchemas patternProperties properties`)
	noteKeywords      = strings.Fields(`$comment $defs $schema contentEncoding contentMediaType default definitions deprecated
		description example examples readOnly title`)
	allKeywords = slices.Concat(subschemaKeywords, schemaMapKeywords, noteKeywords, strings.Fields(`$anchor $id $ref const
		dependentRequired enum exclusiveMaximum exclusiveMinimum format maxContains maximum maxItems maxLength maxProperties
		minContains minimum minItems minLength minProperties multipleOf pattern required type uniqueItems writeOnly`))
)

// laterKeywords are those that each older draft does not have, and so ignores.
var laterKeywords = func() map[string][]string {
	after2019 := []string{"prefixItems"}
	after7 := slices.Concat(after2019, strings.Fields(`dependentRequired dependentSchemas maxContains minContains unevaluatedItems unevaluatedProperties`))
	after6 := slices.Concat(after7, strings.Fields(`if then else writeOnly`))
	after4 := slices.Concat(after6, strings.Fields(`const contains propertyNames`))
	return map[string][]string{"2019-09": after2019, "draft-07": after7, "draft-06": after6, "draft-04": after4}
}()

// checkKeywords refuses keywords that JSON Schema would ignore: a misspelt `required` checks nothing.
func (l *loader) checkKeywords(at call.Path, document any, draft string) {
	if list, ok := document.([]any); ok {
		for i, item := range list {
			l.checkKeywords(append(at, strconv.Itoa(i)), item, draft)
		}
	}
	keywords, _ := document.(call.Object)
	if url, ok := keywords["$schema"].(string); ok {
		for name := range laterKeywords {
			if strings.Contains(url, name) {
				draft = name
			}
		}
	}
	refHidesSiblings := keywords["$ref"] != nil && strings.HasPrefix(draft, "draft-")
	for keyword, value := range keywords {
		at := append(at, keyword)
		switch {
		case strings.HasPrefix(keyword, "x-"):
		case !slices.Contains(allKeywords, keyword):
			if meant := nearest(keyword, allKeywords); meant != "" {
				l.addDataProblem(at, "is not a JSON Schema keyword, so it checks nothing: did you mean %s?", meant)
			} else {
				l.addDataProblem(at, "is not a JSON Schema keyword that Assent checks: put a field under `properties`, and start a note's name with x-")
			}
		case slices.Contains(laterKeywords[draft], keyword), refHidesSiblings && keyword != "$ref" && !slices.Contains(noteKeywords, keyword):
			l.addDataProblem(at, "is ignored here by JSON Schema %s: remove $schema, to use 2020-12", draft)
		case keyword == "format":
			l.checkFormat(at, value)
		case slices.Contains(subschemaKeywords, keyword):
			l.checkKeywords(at, value, draft)
		case slices.Contains(schemaMapKeywords, keyword):
			members, _ := value.(call.Object)
			if members["writeOnly"] == true {
				l.addDataProblem(append(at, "writeOnly"), "names a field, and marks no secret: move it into the secret field's own schema")
			}
			for name, member := range members {
				l.checkKeywords(append(at, name), member, draft)
			}
		}
	}
}
