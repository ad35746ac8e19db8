package schema

import (
	"slices"
	"strconv"
	"strings"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

// JSON Schema's keywords, by what they hold.
var (
	subschemaKeywords = strings.Fields(
		`additionalItems additionalProperties allOf anyOf contains else if items not oneOf
		prefixItems propertyNames then unevaluatedItems unevaluatedProperties`,
	)
	schemaMapKeywords = strings.Fields(`$defs definitions dependencies dependentSchemas patternProperties properties`)
	noteKeywords      = strings.Fields(
		`$comment $defs $schema contentEncoding contentMediaType default definitions deprecated
		description example examples readOnly title`,
	)
	allKeywords = slices.Concat(
		subschemaKeywords,
		schemaMapKeywords,
		noteKeywords,
		strings.Fields(`$anchor $id $ref const
		dependentRequired enum exclusiveMaximum exclusiveMinimum format maxContains maximum maxItems maxLength
		maxProperties minContains minimum minItems minLength minProperties multipleOf pattern required type
		uniqueItems writeOnly`),
	)
)

// laterKeywords are those that each older draft does not have, and so ignores.
var laterKeywords = func() map[string][]string {
	after2019 := []string{"prefixItems"}
	after7 := slices.Concat(after2019, strings.Fields(
		`dependentRequired dependentSchemas maxContains minContains unevaluatedItems unevaluatedProperties`,
	))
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
			if meant := source.Nearest(keyword, allKeywords); meant != "" {
				l.AddDataProblem(at, "is not a JSON Schema keyword, so it checks nothing: did you mean %s?", meant)
			} else {
				l.AddDataProblem(
					at,
					"is not a JSON Schema keyword that Assent checks: put a field under `properties`, "+
						"and start a note's name with x-",
				)
			}
		case slices.Contains(laterKeywords[draft], keyword),
			refHidesSiblings && keyword != "$ref" && !slices.Contains(noteKeywords, keyword):
			l.AddDataProblem(at, "is ignored here by JSON Schema %s: remove $schema, to use 2020-12", draft)
		case keyword == "format":
			l.checkFormat(at, value)
		case slices.Contains(subschemaKeywords, keyword):
			l.checkKeywords(at, value, draft)
		case slices.Contains(schemaMapKeywords, keyword):
			members, _ := value.(call.Object)
			if members["writeOnly"] == true {
				l.AddDataProblem(append(at, "writeOnly"),
					"names a field, and marks no secret: move it into the secret field's own schema")
			}
			for name, member := range members {
				l.checkKeywords(append(at, name), member, draft)
			}
		}
	}
}
