package vm

import (
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"
)

// The timer cannot interrupt a built-in. So one whose cost can be far out of proportion to its arguments has that
// cost estimated first, and is refused if it is over a limit. The built-ins that are not listed here take about
// linear time.

const (
	maxDigits    = 2000
	maxTextBytes = 8 << 20
	// A step is some nanoseconds of work, so maxSteps take up to about a second.
	maxSteps       = 100_000_000
	maxValues      = 250_000
	maxPatternSize = 50_000
)

type limit struct {
	max float64
	// unit describes the limit, with a verb for max.
	unit string
}

var (
	digitLimit      = limit{maxDigits, "%.0f digits on each side of the point"}
	textLimit       = limit{maxTextBytes, "%.0f bytes"}
	stepLimit       = limit{maxSteps, "%.0f steps"}
	valueLimit      = limit{maxValues, "%.0f values"}
	patternLimit    = limit{maxPatternSize, "%.0f characters, with repeats written out"}
	depthLimit      = limit{1000, "%.0f levels"}
	sourceLimit     = limit{2000, "%.0f tokens"}
	longSourceLimit = limit{20_000, "%.0f tokens"}
	keyBitLimit     = limit{8192, "%.0f bits"}
	keySetLimit     = limit{64 << 10, "%.0f bytes"}
)

// A measure estimates a cost from a built-in's arguments. It may stop counting once it is over its limit.
type measure func(arguments) float64

type check struct {
	cause   string
	limit   limit
	measure measure
}

func resultSize(m measure) check  { return check{"the result would be too long", textLimit, m} }
func resultCount(m measure) check { return check{"the result would be too large", valueLimit, m} }
func steps(cause string, m measure) check {
	return check{cause, stepLimit, m}
}

var (
	shiftCheck    = check{"the shift is too large", digitLimit, shiftDigits}
	quantityCheck = check{"the amount is too long", digitLimit, textLength(0)}
	searchCheck   = steps("the text and the string to find are too long", searchSteps)
	trimCheck     = steps("the text and the characters to trim are too long", trimSteps)
	keysCheck     = steps("too many keys are not strings", collisionSteps(1))

	yamlChecks = []check{
		{"the document is too large, with its aliases written out", textLimit, yamlCost(yamlSize)},
		steps("a mapping has too many keys", yamlCost(yamlSteps)),
	}
	queryChecks = []check{
		{"the query is too long", sourceLimit, sourceTokens(0)},
		{"the schema is too long", longSourceLimit, sourceTokens(1)},
		steps("the introspection query spreads too many fragments", introspectionSteps),
		steps("the query is too long for a schema this long", suggestionSteps),
	}
	schemaChecks = []check{{"the schema is too long", longSourceLimit, sourceTokens(0)}}
)

func patternCheck(m measure) check { return check{"the pattern is too large", patternLimit, m} }

// findChecks are for a built-in that finds every match of a pattern in a text, given their positions.
func findChecks(pattern, text int, more ...check) []check {
	return append([]check{
		patternCheck(regexSourceSize(pattern)),
		patternCheck(regexSize(pattern)),
		steps("the pattern is too slow on a text this long", findSteps(pattern, text)),
	}, more...)
}

func keyCheck(i int) check { return check{"a key is too large", keyBitLimit, keyBits(i)} }

// keyChecks are for a built-in that computes with each key in an argument.
func keyChecks(i int) []check {
	return []check{{"the keys are too long", keySetLimit, textLength(i)}, keyCheck(i)}
}

// limits gives each built-in's checks, in order. A measure may rely on the checks before it.
var limits = map[*ast.Builtin][]check{
	// Arithmetic and to_number apply digitLimit as they read each number and write each result.
	ast.BitsShiftLeft:    {shiftCheck},
	ast.BitsShiftRight:   {shiftCheck},
	ast.UnitsParse:       {quantityCheck},
	ast.UnitsParseBytes:  {quantityCheck},
	ast.NumbersRange:     {resultCount(rangeCount(false)), resultSize(rangeSize(false))},
	ast.NumbersRangeStep: {resultCount(rangeCount(true)), resultSize(rangeSize(true))},
	ast.Sort:             {steps("there are too many long numbers or texts", sortSteps)},

	ast.Concat:                 {resultSize(concatSize)},
	ast.Sprintf:                {resultSize(sprintfSize)},
	ast.InternalTemplateString: {resultSize(writtenSizeOf(0))},
	ast.Replace:                {resultSize(replaceSize)},
	ast.ReplaceN:               {steps("the strings to replace are too long", replaceNSteps), resultSize(replaceNSize)},
	ast.IndexOf:                {searchCheck},
	ast.IndexOfN:               {searchCheck},
	ast.Trim:                   {trimCheck},
	ast.TrimLeft:               {trimCheck},
	ast.TrimRight:              {trimCheck},
	ast.RenderTemplate: {
		{"the template is too long", longSourceLimit, sourceTokens(0)},
		{"the values are too large", textLimit, writtenSizeOf(1)},
		{"the template writes or repeats too much", textLimit, renderedSize},
	},

	ast.RegexIsValid:               {patternCheck(regexSourceSize(0))},
	ast.RegexMatch:                 {patternCheck(regexSourceSize(0)), patternCheck(regexSize(0))},
	ast.RegexSplit:                 findChecks(0, 1),
	ast.RegexFind:                  findChecks(0, 1),
	ast.RegexFindAllStringSubmatch: findChecks(0, 1, resultCount(submatchCount)),
	ast.RegexReplace:               findChecks(1, 0, resultSize(regexReplaceSize)),
	ast.RegexTemplateMatch: {
		patternCheck(regexSourceSize(0)),
		patternCheck(regexTemplateSize),
		steps("the pattern is too slow on a text this long", regexTemplateSteps),
	},
	ast.GlobMatch:  {patternCheck(globSize)},
	ast.GlobsMatch: {steps("the patterns have too many repeats or too wide ranges", globIntersectionSteps)},

	ast.ArrayFlatten:           {resultSize(flattenedSize)},
	ast.ObjectSubset:           {steps("the arrays are too long", subsetSteps)},
	ast.ObjectFilter:           {keysCheck},
	ast.ObjectRemove:           {keysCheck},
	ast.JSONFilter:             {keysCheck},
	ast.JSONRemove:             {keysCheck},
	ast.JSONPatch:              {steps("the patch is too long, or copies too much", patchSteps)},
	ast.ReachablePathsBuiltin:  {steps("the graph has too many paths", pathSteps)},
	ast.NetCIDRExpand:          {resultCount(addressCount)},
	ast.NetCIDRMerge:           {steps("there are too many networks", mergeSteps)},
	ast.NetCIDRContainsMatches: {steps("there are too many pairs to compare, or too many match", cidrMatchSteps)},

	ast.JSONUnmarshal: {
		{"a number is too long", digitLimit, func(a arguments) float64 { return scanJSON(a.text(0)).digits }},
		{
			"the document is nested too deeply",
			depthLimit,
			func(a arguments) float64 { return scanJSON(a.text(0)).depth },
		},
	},
	ast.JWTDecode:              {{"a number is too long", digitLimit, jwtDigits}},
	ast.JSONMarshal:            {resultSize(writtenSizeOf(0))},
	ast.JSONMarshalWithOptions: {resultSize(indentedJSONSize)},
	ast.YAMLMarshal:            {resultSize(indentedYAMLSize), steps("there are too many values", yamlEncodingSteps)},
	ast.YAMLUnmarshal:          yamlChecks,
	ast.YAMLIsValid:            yamlChecks,
	ast.URLQueryEncodeObject:   {resultSize(queryStringSize)},
	ast.ProvidersAWSSignReqObj: {resultSize(writtenSizeOf(0))},
	ast.ParseDurationNanos:     {{"the duration is too long", digitLimit, textLength(0)}},
	ast.RegoParseModule:        {{"the module is too long", sourceLimit, sourceTokens(1)}},
	ast.GraphQLParseQuery:      queryChecks[:1],
	ast.GraphQLParse:           queryChecks,
	ast.GraphQLParseAndVerify:  queryChecks,
	ast.GraphQLIsValid:         queryChecks,
	ast.GraphQLParseSchema:     schemaChecks,
	ast.GraphQLSchemaIsValid:   schemaChecks,

	ast.JWTVerifyRS256:                    keyChecks(1),
	ast.JWTVerifyRS384:                    keyChecks(1),
	ast.JWTVerifyRS512:                    keyChecks(1),
	ast.JWTVerifyPS256:                    keyChecks(1),
	ast.JWTVerifyPS384:                    keyChecks(1),
	ast.JWTVerifyPS512:                    keyChecks(1),
	ast.JWTVerifyES256:                    keyChecks(1),
	ast.JWTVerifyES384:                    keyChecks(1),
	ast.JWTVerifyES512:                    keyChecks(1),
	ast.JWTVerifyEdDSA:                    keyChecks(1),
	ast.CryptoParsePrivateKeys:            keyChecks(0),
	ast.CryptoX509ParseRSAPrivateKey:      keyChecks(0),
	ast.CryptoX509ParseKeyPair:            append(keyChecks(1), keyCheck(0)),
	ast.CryptoX509ParseCertificates:       {keyCheck(0)},
	ast.CryptoX509ParseCertificateRequest: {keyCheck(0)},
}

// limitError quotes no argument, since that could be a secret.
type limitError struct {
	cause string
	limit limit
}

func (e *limitError) Error() string {
	return e.cause + ": the limit is " + fmt.Sprintf(e.limit.unit, e.limit.max)
}

func checkLimits(checks []check, args arguments) error {
	const notableShare = 0.01
	for _, c := range checks {
		cost := c.measure(args)
		if cost > c.limit.max {
			return &limitError{c.cause, c.limit}
		}
		if cost > notableShare*c.limit.max {
			// A slow built-in whose processor time is not measured would look like a wait for the processor.
			if t, ok := args.cancel.(interface{ measure() }); ok {
				t.measure()
			}
		}
	}
	return nil
}
