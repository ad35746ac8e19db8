package policy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

var threeReviewers = []approval.Reviewer{
	{ID: "lee", Groups: []string{"finance"}},
	{ID: "kim", Groups: []string{"finance", "security"}},
	{ID: "sam"},
}

// withApprovers has data from line 2 on, and rules from line 3 on.
func withApprovers(data, rules string) source.Files {
	return source.Files{
		"data.yaml": []byte(
			"schemas: {pay: {args: {type: object, properties: {quorum: {const: {quorum: 9}}}}}}\n" + data,
		),
		"p.rego": []byte("package assent\nallow if input.tool == \"pay\"\n" + rules),
	}
}

func TestCheckApprovers_Data(t *testing.T) {
	const nobody, short = "data.yaml:2: no reviewer matches ", "data.yaml:2: a quorum of "
	for entry, want := range map[string]string{
		`{approvers: ["group:finanse"]}`:            nobody + `"group:finanse": did you mean group:finance?`,
		`{approvers: ["group:Finance"], quorum: 2}`: nobody + `"group:Finance": did you mean group:finance?`,
		`{approvers: ["user:finance"]}`:             nobody + `"user:finance": did you mean group:finance?`,
		`[{approvers: ["user:lee", "user:kimm"]}]`:  nobody + `"user:kimm": did you mean user:kim?`,
		`{approvers: ["group:legal"]}`:              nobody + `"group:legal": correct the name`,

		`{quorum: 9}`:                                           short + "9 cannot be reached, with 3 reviewers",
		`{approvers: [lee, kim], quorum: 4}`:                    short + "4 cannot be reached, with 3 reviewers",
		`{approvers: [requester], quorum: 2}`:                   short + "2 cannot be reached, with 1 reviewer ",
		`{approvers: ["group:finance", "user:kim"], quorum: 3}`: short + "3 cannot be reached, with 2 reviewers",

		`{approvers: ["group:finance", requester], quorum: 3}`: "",
		`{approvers: ["group:finanse"], quorum: 0}`:            "",
		`{approvers: [finance], quorum: 3}`:                    "",
		`{approvers: 7, quorum: many}`:                         "",
	} {
		found := mustLoad(t, withApprovers("entry: "+entry, "")).CheckApprovers(approval.NewRoster(threeReviewers, nil))
		if want == "" {
			assert.Empty(t, found, entry)
		} else if assert.Len(t, found, 1, entry) {
			assert.Contains(t, found.Error(), want)
		}
	}
}

func TestCheckApprovers_LiteralsInRules(t *testing.T) {
	p := mustLoad(t, withApprovers("", `review contains {
	"code": "a",
	"approvers": ["user:sam", "group:finanse"],
	"quorum": 2,
}
review contains {"code": "b", "approvers": [concat(":", ["user", input.actor.id])], "quorum": 3}
review contains {"code": "c", "approvers": {"group:security"}, "quorum": count(input.actor.roles)}`))
	assert.Equal(t, `p.rego:5: no reviewer matches "group:finanse": did you mean group:finance?
p.rego:6: a quorum of 2 cannot be reached, with 1 reviewer who may vote: lower it, or add reviewers`,
		p.CheckApprovers(approval.NewRoster(threeReviewers, nil)).Error())
}

func TestCheckApprovers_WithUnlistedReviewers_ClaimsOnlyWhatIsCertain(t *testing.T) {
	p := mustLoad(t, withApprovers(`a: {approvers: ["group:finanse"], quorum: 9}
b: {quorum: 9}
c: {approvers: ["user:new@example.com", "user:lee"], quorum: 3}
d: {approvers: ["user:nobody"]}`, ""))
	isAddress := func(id string) bool { return strings.Contains(id, "@") }
	assert.Equal(t, []string{"data.yaml:4", "data.yaml:5"},
		p.CheckApprovers(approval.NewRoster(threeReviewers, isAddress)).Places())
}

func TestCheckApprovers_VeryMany_AreCounted(t *testing.T) {
	var data strings.Builder
	for i := range maxWarnings + 7 {
		fmt.Fprintf(&data, "entry%d: {quorum: 9}\n", i)
	}
	found := mustLoad(t, withApprovers(data.String(), "")).CheckApprovers(approval.NewRoster(threeReviewers, nil))
	assert.Len(t, found, maxWarnings+1)
	assert.EqualError(t, found[maxWarnings], "and 7 more like these")
}
