package vm

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/stretchr/testify/require"
)

// numbered joins n copies of a format, each with its own number and the next.
func numbered(n int, format, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.NewReplacer("#", fmt.Sprint(i), "@", fmt.Sprint(i+1)).Replace(format)
	}
	return strings.Join(parts, separator)
}

func publicKeyPEM(bits uint) string {
	modulus := new(big.Int).Lsh(big.NewInt(1), bits-1)
	der, _ := x509.MarshalPKIXPublicKey(&rsa.PublicKey{N: modulus.SetBit(modulus, 0, 1), E: 65537})
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

// limitCase is a call whose input makes it too costly, and an ordinary input for the same call.
type limitCase struct {
	call             string
	ordinary, costly any
	cause            string
}

func limitCases(t *testing.T) []limitCase {
	repeat, b64 := strings.Repeat, base64.RawURLEncoding.EncodeToString
	number := func(text string) any { return json.Number(text) }
	list := func(n int, element string) any { return parseJSON(t, "["+numbered(n, element, ",")+"]") }
	object := func(n int, entry string) any { return parseJSON(t, "{"+numbered(n, entry, ",")+"}") }
	token := func(payload string) string {
		return b64([]byte(`{"alg":"RS256"}`)) + "." + b64([]byte(payload)) + ".AA"
	}
	const copies = `[input | some _ in numbers.range(1, 100)]`
	long, huge := repeat("a", 100_000), publicKeyPEM(16384)
	const (
		tooLong      = "the result would be too long"
		tooLarge     = "the result would be too large"
		tooSlow      = "the pattern is too slow"
		longNumber   = "a number is too long"
		largePattern = "the pattern is too large"
		notText      = "too many keys are not strings"
	)

	cases := []limitCase{
		{`mul(input * input, input * input)`, number("1e400"), number("9e500"), longNumber},
		{
			`product([input | some _ in numbers.range(1, 30)])`,
			number("1.05"),
			number("1." + repeat("1", 99)),
			longNumber,
		},
		{`to_number(input)`, "1e400", "1e-999999999999", longNumber},
		{`to_number(input)`, repeat("1", 100), repeat("1", 500_000), longNumber},
		{`units.parse(input)`, "1e3Ki", "1e999999", longNumber},
		{`units.parse_bytes(input)`, "1e3KiB", "1e999999", longNumber},
		{`units.parse(input)`, "1", repeat("1", 500_000), "the amount is too long"},
		{`bits.lsh(1, input)`, number("64"), number("2000000000"), "the shift is too large"},
		{`bits.lsh(1e400, input)`, number("64"), number("6000"), longNumber},
		{`bits.rsh(1, input)`, number("64"), number("18446744073709551616"), "the shift is too large"},
		{`numbers.range(1, input)`, number("1000"), number("-1e12"), tooLarge},
		{`numbers.range(input, input + 100000)[0]`, number("1"), number("1e400"), tooLong},
		{`numbers.range_step(0, 1e12, input)`, number("1e10"), number("2"), tooLarge},
		{`sort(input)`, list(1000, "#.5"), list(20_000, "@e400"), "there are too many long numbers"},

		{`concat(input, split(input, ""))`, "abc", long, tooLong},
		{`sprintf(input, [1])`, "%20.10f", "%.999999999f", tooLong},
		{`sprintf(input, [1])`, "%5d", repeat("%999999[1]d", 1000), tooLong},
		{`sprintf(input, [input])`, "%[1]s%[1]s", repeat("%[1]s", 10_000), tooLong},
		{`sprintf(input, [999999, 1])`, "%[1]d", repeat("%[1]*[2]d", 100), tooLong},
		{`sprintf(input, [1])`, "%[", repeat("%[", 100_000), tooLong},
		{`sprintf("%v", [` + copies + `])`, "a", long, tooLong},
		{`replace(input, "a", input)`, "banana", long, tooLong},
		{`replace(input, "", input)`, "banana", long, tooLong},
		{`strings.replace_n({"a": input, "b": ""}, input)`, repeat("b", 100_000), long, tooLong},
		{`strings.replace_n({input: "", "b": ""}, input)`, "abc", long, "the strings to replace are too long"},
		{`indexof(concat("", [input, input]), concat("", [input, "é"]))`, "a", long, "the text and the string to find"},
		{`indexof_n(concat("", [input, input]), input)`, "a", long, "the text and the string to find"},
		{`strings.render_template(input, {})`, "{{1}}", repeat("{{1}}", 10_000), "the template is too long"},
		{`strings.render_template("", {"a": ` + copies + `})`, "a", long, "the values are too large"},

		{`regex.is_valid(input)`, `\pL`, repeat(`\pL`, 10_000), largePattern},
		{`regex.match(input, "a")`, "a{1000}", repeat("a{1000}", 1000), largePattern},
		{`regex.match(input, "a")`, "(?i)[a-я]", "(?i)" + repeat(`[a-\x{1e900}]`, 1000), largePattern},
		{`regex.match(input, "a")`, "(a)(b)", repeat("(a?)", 5000), largePattern},
		{`regex.split("a*b{99}|a", input)`, repeat("ab ", 30_000), long, tooSlow},
		{`regex.find_n("a*b{99}|a", input, -1)`, "aaa", long, tooSlow},
		{`regex.find_all_string_submatch_n("(a)()()", input, -1)`, repeat("b", 100_000), long, tooLarge},
		{`regex.replace(input, "a", input)`, repeat("b", 100_000), long, tooLong},
		{`regex.replace(input, ".+", input)`, "$0$0", repeat("$0", 50_000), tooLong},
		{`regex.template_match(input, "a", "<", ">")`, "<a{9}>", repeat("<a{1000}>", 1000), largePattern},
		{`regex.template_match("<.*a{1000}.{1000}b>", input, "<", ">")`, "a", long, tooSlow},
		{`glob.match(input, [], "a")`, "{a,b}*", repeat("{a,b}", 10_000), largePattern},
		{`regex.globs_match(input, input)`, "a.*b.*[c-e]", repeat("a*", 50), "the patterns have too many repeats"},
		{`regex.globs_match(input, "a")`, "[a-z]", "[a-\U0010FFFF]", "the patterns have too many repeats"},

		{`array.flatten(` + copies + `)`, list(10, "#"), list(20_000, "#"), tooLong},
		{`object.subset(input, array.slice(input, 1, 20000))`, list(100, "#"), list(50_000, "1"), "the arrays are too"},
		{
			`graph.reachable_paths(input, ["0"])`,
			object(5, `"#": ["@", "0"]`),
			object(50, `"#": ["@", "@"]`),
			"the graph",
		},
		{`net.cidr_expand(input)`, "10.0.0.0/24", "::/0", tooLarge},
		{`net.cidr_merge(input)`, list(100, `"10.0.#.0/24"`), list(50_000, `"::/0"`), "there are too many networks"},
		{`net.cidr_contains_matches(input, input)`, list(200, `"10.0.#.0/24"`), list(200, `"::/0"`), "there are too"},
		{`net.cidr_contains_matches(input, input)`, list(10, `"::/0"`), list(5000, `"#::/16"`), "there are too many"},
		{
			`json.patch({"a": [1]}, input)`,
			list(50, `{"op": "copy", "from": "/a", "path": "/b#"}`),
			list(50, `{"op": "copy", "from": "/a", "path": "/a/-"}`),
			"the patch is too long, or copies too much",
		},

		{`json.unmarshal(input)`, `[1e400, "1e99999"]`, `[1E+99999]`, longNumber},
		{`json.unmarshal(input)`, `"\"` + repeat("1", 5000) + `"`, repeat("1", 500_000), longNumber},
		{`json.unmarshal(input)`, "[[1]]", repeat("[", 5000) + repeat("]", 5000), "the document is nested too deeply"},
		{`io.jwt.decode(input)`, token(`{"a": 1}`), token(`{"a": 1e99999}`), longNumber},
		{`json.marshal(` + copies + `)`, "a", long, tooLong},
		{`json.marshal_with_options(numbers.range(1, 100), {"indent": input})`, " ", long, tooLong},
		{`yaml.marshal(` + copies + `)`, "a", long, tooLong},
		{`yaml.marshal(input)`, object(10, `"#": 1`), object(20_000, `"#": 1`), "there are too many values"},
		{`yaml.marshal(input)`, list(1000, "#"), list(150_000, "#"), "there are too many values"},
		{`urlquery.encode_object({input: split(input, "")})`, "ab", long, tooLong},
		{`providers.aws.sign_req({"method": "GET", "url": "/", "body": ` + copies + `}, {"aws_access_key": "a", ` +
			`"aws_secret_access_key": "b", "aws_service": "s3", "aws_region": "c"}, 1)`, "a", long, tooLong},
		{`time.parse_duration_ns(input)`, "1d", repeat("1d", 100_000), "the duration is too long"},
		{`rego.parse_module("p", input)`, "package p", "package p\nx := 1" + repeat("+1", 9000), "the module is too"},
		{`graphql.parse_query(input)`, "{a}", repeat("{a", 100_000), "the query is too long"},
		{
			`graphql.is_valid(input, "type Query {a: Int}")`,
			"{__schema {...f0}}" + numbered(5, "fragment f# on __Schema {...f@ ...f@}", " "),
			"{__schema {...f0}}" + numbered(50, "fragment f# on __Schema {...f@ ...f@}", " "),
			"the introspection query spreads too many fragments",
		},
		{
			`graphql.is_valid(input[0], input[1])`,
			[]any{"{a1}", "type Query {" + numbered(3000, "a#: Int", " ") + "}"},
			[]any{"{" + long + "}", "type Query {" + numbered(3000, "a#: Int", " ") + "}"},
			"the query is too long for a schema this long",
		},

		{
			`io.jwt.verify_rs256("` + token("{}") + `", input)`,
			publicKeyPEM(8192),
			repeat(publicKeyPEM(2048), 200),
			"the keys",
		},
		{
			`io.jwt.verify_rs256("` + token("{}") + `", input)`,
			`{"keys": [{"kty": "RSA", "e": "AQAB", "n": "` + b64([]byte(repeat("\xff", 256))) + `"}]}`,
			`{"keys": [{"kty": "RSA", "e": "AQAB", "n": "` + b64([]byte(repeat("\xff", 2048))) + `"}]}`,
			"a key is too large",
		},
		{`crypto.x509.parse_keypair("", input)`, nil, huge, "a key is too large"},
		{`crypto.x509.parse_certificates(base64.encode(input))`, nil, huge, "a key is too large"},
	}
	for _, template := range []string{
		`{{range 999999999999}}{{end}}`,
		`{{range 9999}}{{if true}}{{range 9999}}{{end}}{{end}}{{end}}`,
		`{{define "a"}}{{template "a"}}{{end}}{{template "a"}}`,
		`{{$a := "a"}}{{range 99}}{{$a = print $a $a}}{{end}}`,
		`{{$a := printf "` + repeat("%999999[1]d", 100) + `" 1}}`,
	} {
		const ordinary = `{{range $i, $x := .a}}{{printf "%3d" $i}} {{html $x}}{{end}}`
		call := `strings.render_template(input, {"a": numbers.range(1, 1000)})`
		cases = append(cases, limitCase{call, ordinary, template, "the template writes or repeats too much"})
	}
	for _, each := range []struct {
		names string
		limitCase
	}{
		{"trim trim_left trim_right", limitCase{"(input, input)", long, repeat("é", 50_000), "the text and the char"}},
		{"object.filter object.remove", limitCase{"({}, input)", list(20_000, `"#"`), list(20_000, "0.@"), notText}},
		{"json.filter json.remove", limitCase{"({}, input)", list(100, `["#"]`), list(20_000, "[0.@]"), notText}},
		{"yaml.unmarshal yaml.is_valid", limitCase{
			"(input)", "a: &a [1]\nb: *a", "a0: &a0 [1]\n" + numbered(30, "a@: &a@ [*a#, *a#]", "\n"),
			"the document is too large",
		}},
		{"yaml.unmarshal yaml.is_valid", limitCase{
			"(input)", numbered(3000, "a#: 1", "\n"), numbered(20_000, "a#: 1", "\n"), "a mapping has too many keys",
		}},
		{"graphql.parse graphql.parse_and_verify graphql.is_valid", limitCase{
			`(input, "type Query {a: Int}")`, "{a}", "{" + repeat("a ", 50_000) + "}", "the query is too long",
		}},
		{"graphql.parse_schema graphql.schema_is_valid", limitCase{
			"(input)", "type Query {a: Int}", numbered(10_000, "type T# {a: Int}", " "), "the schema is too long",
		}},
		{
			"io.jwt.verify_rs256 io.jwt.verify_rs384 io.jwt.verify_rs512 io.jwt.verify_ps256 io.jwt.verify_ps384 " +
				"io.jwt.verify_ps512 io.jwt.verify_es256 io.jwt.verify_es384 io.jwt.verify_es512 io.jwt.verify_eddsa",
			limitCase{`("` + token("{}") + `", input)`, nil, huge, "a key is too large"},
		},
		{
			"crypto.parse_private_keys crypto.x509.parse_rsa_private_key crypto.x509.parse_certificate_request",
			limitCase{"(input)", nil, huge, "a key is too large"},
		},
	} {
		for name := range strings.FieldsSeq(each.names) {
			cases = append(cases, limitCase{name + each.call, each.ordinary, each.costly, each.cause})
		}
	}
	return append(cases, limitCase{`$"{` + copies + `}"`, "a", long, tooLong})
}

func TestLimits_CostlyInput_IsRefusedAlikeByBothEvaluators(t *testing.T) {
	tested := map[string]bool{}
	for _, c := range limitCases(t) {
		name, _, _ := strings.Cut(c.call, "(")
		if ast.BuiltinMap[name] == nil {
			name = ast.InternalTemplateString.Name
		}
		tested[name] = true
		t.Run(name, func(t *testing.T) {
			_, err := evalExpression(t, c.call, c.costly)
			require.ErrorContains(t, err, "p.rego:2: eval_builtin_error: "+name+": "+c.cause)
			require.ErrorContains(t, err, ": the limit is ")
			if c.ordinary != nil {
				_, err = evalExpression(t, c.call, c.ordinary)
				require.NoError(t, err)
			}
		})
	}
	for builtin := range limits {
		require.True(t, tested[builtin.Name], "no case for %s", builtin.Name)
	}
}

func TestLimits_RepeatedSquaring_IsAnErrorAndNeverRounds(t *testing.T) {
	squares := "x30 if { x0 := input; " + numbered(30, "x@ := x# * x#", "; ") + " }"
	for _, start := range []json.Number{"3", "0.3", "1.1", "10"} {
		_, err := evalExpression(t, squares, start)
		require.ErrorContains(t, err, "mul: a number is too long: the limit is 2000 digits on each side of the point")
	}
}

// OPA's own built-ins take quadratic time on these, or worse.
func TestReplacements_InputThatOPAIsSlowOn_GetsItsAnswer(t *testing.T) {
	layers := numbered(60, `"a#": ["a@", "b@"], "b#": ["a@", "b@"]`, ",")
	for _, c := range []struct {
		call  string
		input any
		want  string
	}{
		{`count(graph.reachable(input, ["a0"]))`, parseJSON(t, "{"+layers+"}"), "119"},
		{`glob.match(input, [], "` + strings.Repeat("a", 62) + `")`, strings.Repeat("{a,?}", 60) + "[b]?", "false"},
		{`glob.match("*[a]*a*[a]*b?", [], input)`, strings.Repeat("a", 100_000), "false"},
		{`replace(input, input, "b")`, strings.Repeat("a", 1<<20), `"b"`},
	} {
		got, err := evalExpression(t, c.call, c.input)
		require.NoError(t, err)
		require.Equal(t, c.want, got)
	}
}
