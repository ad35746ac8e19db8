package suite

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/open-policy-agent/opa/v1/cover"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/authoring/eval"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

var decisionWords = map[assentv1.Decision]string{
	approval.Allow:       "allow",
	approval.NeedsReview: "needs-review",
	approval.Deny:        "deny",
}

// tableCase is one call and what is expected of it.
type tableCase struct {
	table *source.Table
	node  node

	name           string
	call           *call.Call
	now            time.Time
	spent          map[string]*apd.Decimal
	reviewer       string
	reviewerGroups []string

	decision string
	lists    map[string][]call.Object // those of entryKeys that the case names
}

func (r *reader) readCase(n node) *tableCase {
	c := &tableCase{
		table: r.table,
		node:  n,
		now:   time.Now(),
		spent: map[string]*apd.Decimal{},
		lists: map[string][]call.Object{},
	}
	if _, ok := n.value.(call.Object); !ok {
		r.refuse(n, "a case must have the keys name, call and decision")
		return c
	}
	lists := slices.Sorted(maps.Keys(entryKeys))
	r.only(n, append([]string{"name", "call", "decision", "now", "runner", "spent", "reviewer"}, lists...)...)
	for _, key := range []string{"name", "call", "decision"} {
		if !n.child(key).present {
			r.refuse(n, "this case has no %s: add one", key)
		}
	}
	c.name, c.decision = r.text(n.child("name")), r.text(n.child("decision"))
	if words := slices.Sorted(maps.Values(decisionWords)); n.child("decision").value == c.decision &&
		!slices.Contains(words, c.decision) {
		r.refuse(n.child("decision"), "%q is not a decision: %s", c.decision, source.Suggest(c.decision, words))
	}
	r.readSetting(c, n)
	for _, list := range lists {
		if n.child(list).present {
			c.lists[list] = r.readEntries(n.child(list), entryKeys[list])
		}
	}
	if _, expected := c.lists["ineligible"]; expected != (c.reviewer != "") {
		r.refuse(n, "`reviewer: {id: …}` and `ineligible` go together: give both, with `ineligible: "+
			"[]` for someone who may vote")
	}
	return c
}

// readSetting reads the call, and all else that its decision depends on.
func (r *reader) readSetting(c *tableCase, n node) {
	id, groups := r.readPrincipal(n.child("runner"))
	c.call = r.readCall(n.child("call"), call.Runner{ID: cmp.Or(id, eval.DefaultRunner), Groups: groups})
	c.reviewer, c.reviewerGroups = r.readPrincipal(n.child("reviewer"))
	if now := n.child("now"); now.present {
		text, _ := now.value.(string)
		if c.now.UnmarshalText([]byte(text)) != nil {
			r.refuse(now, "now must be a time with its zone, such as 2030-01-31T09:00:00Z")
		}
	}
	for code := range r.object(n.child("spent")) {
		amount := n.child("spent").child(code)
		number, _ := amount.value.(json.Number)
		var err error
		c.spent[code], _, err = apd.NewFromString(number.String())
		if err != nil || c.spent[code].Negative {
			r.refuse(amount, "%s must be a number, zero or more", amount.name())
		}
	}
}

func (r *reader) readPrincipal(n node) (id string, groups []string) {
	r.only(n, "id", "groups")
	groups = r.texts(n.child("groups"))
	slices.Sort(groups)
	return r.text(n.child("id")), groups
}

func (r *reader) readCall(n node, runner call.Runner) *call.Call {
	before, actor := len(r.problems), n.child("actor")
	r.only(n, "actor", "tool", "resource", "args", "state", "state_version", "request_id", "note")
	r.only(actor, "id", "on_behalf_of", "roles", "attributes")
	attributes, exact := call.ToStruct(r.object(actor.child("attributes")))
	if !exact {
		r.refuse(actor.child("attributes"), "a number in attributes would lose digits: put it in quotes")
	}
	sent := &assentv1.Call{
		Actor: &assentv1.Actor{
			Id: r.text(actor.child("id")), OnBehalfOf: r.text(actor.child("on_behalf_of")),
			Roles: r.texts(actor.child("roles")), Attributes: attributes,
		},
		Tool:         r.text(n.child("tool")),
		Resource:     r.text(n.child("resource")),
		ArgsJson:     call.Canonical(r.object(n.child("args"))),
		StateJson:    call.Canonical(r.object(n.child("state"))),
		StateVersion: r.text(n.child("state_version")),
		RequestId:    r.text(n.child("request_id")),
		Note:         r.text(n.child("note")),
	}
	c, err := eval.Parse(runner, sent)
	if err != nil && n.present && len(r.problems) == before {
		r.refuse(n, "a server would refuse this call: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return c
}

func (c *tableCase) run(p *policy.Policy, covered *cover.Cover) Test {
	result := eval.Run(p, c.call, c.now, c.spent)
	p.Trace(c.call, c.now, covered)

	test := Test{Name: c.name, File: c.table.Name, Line: c.table.Line(c.node.at), Status: Passed}
	fail := func(key, wanted, got string) {
		test.Status = Failed
		test.Failures = append(test.Failures,
			Failure{Line: c.table.Line(c.node.child(key).at), What: key, Wanted: wanted, Got: got})
	}
	// A broken rule denies too, but a case passes that way only if it says so.
	_, namesReasons := c.lists["reasons"]
	isBroken := slices.ContainsFunc(result.Reasons,
		func(r *assentv1.Reason) bool { return r.GetCode() == approval.CodePolicyError })
	if got := decisionWords[result.Decision]; got != c.decision || isBroken && !namesReasons {
		fail("decision", c.decision, got+", because "+because(result.Reasons))
		return test
	}
	got := result.Entries()
	if c.reviewer != "" {
		got["ineligible"] = eval.Reasons(p.Ineligible(result.Call, c.reviewer, c.reviewerGroups, c.now))
	}
	for _, list := range slices.Sorted(maps.Keys(c.lists)) {
		if wanted, keys := c.lists[list], entryKeys[list]; !matchAll(wanted, got[list]) {
			fail(list, describeEntries(wanted, wanted, keys), describeEntries(got[list], wanted, keys))
		}
	}
	for _, code := range slices.Sorted(maps.Keys(c.spent)) {
		if !slices.ContainsFunc(result.Charges, func(charge approval.Charge) bool { return charge.Code == code }) {
			fail("spent", "a charge to "+code, describeEntries(got["budgets"], nil, entryKeys["budgets"]))
		}
	}
	return test
}

func because(reasons []*assentv1.Reason) string {
	texts := make([]string, len(reasons))
	for i, reason := range reasons {
		texts[i] = reason.GetCode() + " (" + strings.TrimPrefix(reason.GetField()+": "+reason.GetMessage(), ": ") + ")"
	}
	return strings.Join(texts, ", ")
}
