package service_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func TestVerify_BadAmountUnderTheStarter_NamesTheField(t *testing.T) {
	g := start(t)
	for _, args := range []string{
		`{}`, `{"amount": null}`, `{"amount": true}`, `{"amount": "240"}`, `{"amount": -240}`,
	} {
		expect(t, g.verify(withArgs(refund("", 0), args)), deny, "invalid_args args.amount")
	}
	expect(t, g.verify(withArgs(refund("", 0), `{"amount": 40, "Amount": 2400}`)), deny, "invalid_args args.Amount")
}

func TestVerify_MalformedCall_IsInvalidArgumentWithTheCause(t *testing.T) {
	g := start(t)
	args := func(text string) *assentv1.Call { return withArgs(refund("", 0), text) }
	number := func(f float64) *assentv1.Call {
		return with(args(""), func(c *assentv1.Call) { c.Args = object(t, map[string]any{"amount": f}) })
	}
	for cause, c := range map[string]*assentv1.Call{
		"args_json: the JSON is cut short":     args(`{"amount": 4`),
		"args_json: must be a JSON object":     args(`[]`),
		"invalid character 'N'":                args(`{"a": NaN}`),
		`duplicate key "/amount"`:              args(`{"amount": 40, "amount": 2400}`),
		"surrogate":                            args(`{"a": "\ud800"}`),
		"more text follows":                    args(`{} {}`),
		"exponent is beyond":                   args(`{"amount": 1e1000001}`),
		"significant digits":                   args(`{"amount": ` + strings.Repeat("7", 5000) + `}`),
		"deeper than the limit of 64":          args(`{"a": ` + strings.Repeat("[", 100_000)),
		"over the limit of 1048576":            args(`{"a": "` + strings.Repeat("x", 1<<20) + `"}`),
		"with its numbers written out":         args(`{"a": [` + strings.Repeat("1e20,", 100_000) + `1]}`),
		"the form of a masked secret":          args(`{"reason": "assent-secret:` + strings.Repeat("0", 64) + `"}`),
		"use args_json":                        number(1 << 53),
		"args.amount: a Struct number must be": number(math.NaN()),
		"state_json":                           withState(refund("", 1), `null`),
		"only one of args, args_json":          with(refund("", 1), func(c *assentv1.Call) { c.Args = object(t, nil) }),
		"call.tool":                            with(refund("", 1), func(c *assentv1.Call) { c.Tool = "" }),
		"call.actor":                           with(refund("", 1), func(c *assentv1.Call) { c.Actor = nil }),
		"call.request_id":                      refund(strings.Repeat("r", 257), 1),
	} {
		_, err := g.runner.Verify(t.Context(), &assentv1.VerifyRequest{Call: c})
		refused(t, err, codes.InvalidArgument, "BAD_REQUEST")
		assert.ErrorContains(t, err, cause)
	}
}

func TestCheck_BrokenRule_CarriesItsViolation(t *testing.T) {
	g := start(t)
	_, err := g.runner.Check(t.Context(), &assentv1.CheckRequest{})
	violations := status.Convert(err).Details()[1].(*validate.Violations)
	assert.Equal(t, "required", violations.GetViolations()[0].GetRuleId())
}

func TestVerify_TwoDenialsAndAReview_DeniesWithBoth(t *testing.T) {
	g := startWith(t, reviewAll+`
deny contains {"code": "b", "message": "Second."}
deny contains {"code": "a", "message": "First."}`)
	expect(t, g.verify(refund("r", 1)), deny, "a", "b")
}

func TestVerify_EvaluationFailsOrRunsOn_Denies(t *testing.T) {
	g := start(t, func(c *server.Config) { c.Service.EvalTimeout = 0 })
	g.Push(pdptest.Rego(`
allow := true
deny contains "Never." if { some a in numbers.range(1, 100000); some b in numbers.range(1, 100000)
	a * b == input.args.slow }
deny contains "Never." if 1 / input.args.divisor > 2`,
		`create_refund: {args: {properties: {slow: {type: integer}, divisor: {type: number, default: 1}}}}`))
	expect(t, g.verify(withArgs(refund("", 0), `{"slow": -1}`)), deny, "policy_error")
	expect(t, g.verify(withArgs(refund("", 0), `{"divisor": 0}`)), deny, "policy_error")
}

func TestVerify_AnyBytesInIdentifiers_AreKeptApart(t *testing.T) {
	g := startWith(t, `allow := true`)
	for _, ids := range [][2]string{{"a\x00", "b"}, {"a", "\x00b"}, {"a", "b"}, {"a'; --", "é"}} {
		expect(t, g.verify(with(refund(ids[0], 1), func(c *assentv1.Call) { c.Actor.Id = ids[1] })), allow, "allowed")
	}
	require.Len(t, g.trace(&assentv1.GetTraceRequest{RequestId: "a"}), 2)
}

func TestVerify_ToolWithNoSchema_PassesOnlyByReview(t *testing.T) {
	g := startWith(t, `allow := true
review contains {"code": "always"} if input.tool == "wire"`)
	of := func(tool string) *assentv1.Call {
		return with(refund(tool, 1), func(c *assentv1.Call) { c.Tool = tool })
	}
	expect(t, g.verify(of("create_refund")), allow, "allowed")
	expect(t, g.verify(of("look")), deny, "no_schema")
	g.approved(of("wire"))
	expect(t, g.verify(of("wire")), allow, "approved")
}

func TestListTools_OffersWhatTheActorsRolesAllow(t *testing.T) {
	g := start(t)
	resp, err := g.runner.ListTools(t.Context(), &assentv1.ListToolsRequest{Actor: refund("", 1).GetActor()})
	require.NoError(t, err)
	assert.Contains(t, resp.GetTools(), "create_refund")
	resp, err = g.runner.ListTools(t.Context(), &assentv1.ListToolsRequest{Actor: &assentv1.Actor{Id: "stranger"}})
	require.NoError(t, err)
	assert.Empty(t, resp.GetTools())
	assert.False(t, resp.GetUndeclared())
}

func TestReplies_StayInProportionToTheirCalls(t *testing.T) {
	g := startWith(t, reviewAll, pdptest.AnyTool)
	underLongKey := func(value int) *assentv1.Call {
		fields := map[string]int{}
		for i := range 200 {
			fields[fmt.Sprint(i)] = value
		}
		args, err := json.Marshal(map[string]any{strings.Repeat("k", 100_000): fields})
		require.NoError(t, err)
		return withArgs(refund("r", 0), string(args))
	}
	g.open(underLongKey(1))
	changed := g.check(underLongKey(2))
	assert.Len(t, changed.GetReview().GetChanges(), 100)
	assert.Less(t, proto.Size(changed), 200_000)

	list, err := g.lee.ListReviews(t.Context(), &assentv1.ListReviewsRequest{})
	require.NoError(t, err)
	assert.True(t, list.GetReviews()[0].GetAbridged())
	assert.Equal(t, "invoice-42", list.GetReviews()[0].GetCall().GetResource())

	g.reject(changed.GetReview())
	batch, err := g.runner.CheckBatch(t.Context(),
		&assentv1.CheckBatchRequest{Calls: slices.Repeat([]*assentv1.Call{refund("r", 1)}, 10)})
	require.NoError(t, err)
	assert.Less(t, proto.Size(batch), 300_000)
	assert.Contains(t, g.reread(changed.GetReview()).GetCall().GetArgsJson(), "kkkk")
}
