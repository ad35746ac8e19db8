package policy

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/analysis"
	"github.com/assent-pdp/assent/pdp/internal/policy/vm"
)

// FuzzReader checks that any result is either a fault or a verdict that keeps all of Verdict's promises.
func FuzzReader(f *testing.F) {
	for rule, seed := range []string{
		`true`,
		`["no", {"code": "c", "message": "m", "field": ["args", 0]}]`,
		`[{"code": "c", "approvers": ["requester", "group:a"], "quorum": 2, "review_ttl": "1d2h", "approval_ttl": ` +
			`"10m"}]`,
		`["state.a[\"b\"]", {"path": ["state", "c"], "optional": true}]`,
		`[{"code": "b", "key": 1, "amount": 0.5, "max": 1e3, "window": "30d", "over": "review"}]`,
		`[{"field": "args.a", "options": [1, {"a": null}]}, "args.b"]`,
	} {
		f.Add(uint8(rule), seed)
	}
	f.Fuzz(func(t *testing.T, rule uint8, text string) {
		value, err := call.ParseJSON(text, call.DefaultLimits)
		if err != nil {
			t.Skip()
		}
		r := reader{hasRequester: true}
		v := r.verdict([]string{analysis.DecisionRules[int(rule)%len(analysis.DecisionRules)]},
			[]vm.Result{{Value: value, Defined: true}})
		for _, reason := range slices.Concat(r.faults, v.Denials) {
			_, err := proto.Marshal(reason)
			require.NoError(t, err)
		}
		if len(r.faults) > 0 {
			return
		}
		require.True(t, !v.Allowed || value == true)
		if entries, _ := value.([]any); len(entries) > 0 {
			require.Positive(t, len(v.Denials)+len(v.Requirements)+len(v.Preconditions)+len(v.Charges)+len(v.Editable),
				"an entry vanished")
		}
		for _, charge := range v.Charges {
			require.False(t, charge.Amount.Negative || charge.Max.Negative)
			require.Positive(t, charge.Window)
			v.Requirements = append(v.Requirements, charge.Over)
		}
		for _, requirement := range v.Requirements {
			require.NotEmpty(t, requirement.GetReason().GetCode())
			require.Positive(t, requirement.GetQuorum())
			require.Positive(t, requirement.GetReviewTtl().AsDuration())
			require.Positive(t, requirement.GetApprovalTtl().AsDuration())
			require.True(t, slices.IsSorted(requirement.GetApprovers()))
		}
		for _, precondition := range v.Preconditions {
			require.Equal(t, "state", precondition.Path[0])
		}
		for _, editable := range v.Editable {
			path, err := call.ParsePath(editable.GetField())
			require.NoError(t, err)
			require.True(t, len(path) > 1 && path[0] == "args")
		}
	})
}
