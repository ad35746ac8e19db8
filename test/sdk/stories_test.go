//go:build full

package sdk

import (
	"encoding/json"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/client"
)

func TestStories_EachLanguage_OneServer(t *testing.T) {
	t.Parallel()
	s := setStage(t)
	var words []string
	for language, run := range map[string]runner{
		"Go":         s.goRunner,
		"Python":     startRunner(t, s.python(t, "runner.py")),
		"TypeScript": startRunner(t, s.node(t, "runner.js")),
	} {
		c := cast{s, run, language}
		t.Run(language+"/Refund", c.refundStory)
		t.Run(language+"/Reminder", c.reminderStory)
		words = append(words, run(t, c.newScene(t, "paid", "create_refund", `{"Amount": 2400}`, nil).proposal).Text)
	}
	assert.Equal(t, []string{words[0], words[0], words[0]}, words, "a model hears the same words from each language")
}

type cast struct {
	*stage
	run      runner
	language string
}

type scene struct {
	proposal
	billing *billing
	reviews atomic.Int32
}

// newScene has each review approved, and then the invoice's facts changed, before the runner wakes.
func (c cast) newScene(t *testing.T, status, tool, args string, change map[string]any) *scene {
	s := new(scene)
	s.billing = startBilling(t, status, func(id string) {
		s.reviews.Add(1)
		assert.NoError(t, c.approve(t.Context(), id, ""))
		s.billing.change(change)
	})
	s.proposal = proposal{
		Billing: s.billing.url, RequestID: client.NewID(), Agent: "agent-" + c.language,
		Tool: tool, Invoice: "invoice-42", Args: json.RawMessage(args), Wait: true,
	}
	return s
}

func (c cast) wantDenied(t *testing.T, s *scene, reason string) {
	t.Helper()
	got := c.run(t, s.proposal)
	assert.Equal(t, "Denied", got.Kind)
	assert.Contains(t, got.Text, reason)
}

func (c cast) refundStory(t *testing.T) {
	t.Run("240 waits for a person and runs once", func(t *testing.T) {
		s := c.newScene(t, "paid", "create_refund", `{"amount": 240}`, nil)
		assert.Equal(t, answer{Kind: "done"}, c.run(t, s.proposal))
		c.wantDenied(t, s, "(already_used)")
		assert.EqualValues(t, 1, s.reviews.Load())
		assert.Equal(t, []string{"/invoice-42/create_refund map[amount:240]"}, s.billing.written())
	})
	for name, swap := range map[string]func(*proposal){
		"2400":            func(p *proposal) { p.Args = json.RawMessage(`{"amount": 2400}`) },
		"another invoice": func(p *proposal) { p.Invoice = "invoice-43" },
		"another agent":   func(p *proposal) { p.Agent = "agent-b" },
	} {
		t.Run("the approval does not cover "+name, func(t *testing.T) {
			s := c.newScene(t, "paid", "create_refund", `{"amount": 240}`, nil)
			s.Wait = false
			require.Equal(t, "NeedsReview", c.run(t, s.proposal).Kind)
			swap(&s.proposal)
			assert.Equal(t, "NeedsReview", c.run(t, s.proposal).Kind)
			assert.Empty(t, s.billing.written())
		})
	}
	t.Run("a tool off the allowlist is denied", func(t *testing.T) {
		s := c.newScene(t, "paid", "delete_customer", `{}`, nil)
		c.wantDenied(t, s, "(not_allowed")
		assert.Empty(t, s.billing.written())
	})
	t.Run("a malformed amount is denied by name", func(t *testing.T) {
		for _, args := range []string{
			`{}`, `{"amount": null}`, `{"amount": "240"}`, `{"amount": -240}`, `{"Amount": 2400}`,
		} {
			s := c.newScene(t, "paid", "create_refund", args, nil)
			c.wantDenied(t, s, "(invalid_args, args.amount)")
			assert.Empty(t, s.billing.written())
		}
	})
}

func (c cast) reminderStory(t *testing.T) {
	memo, hold := map[string]any{"memo": "Prefers email."}, map[string]any{"dispute_hold": true}
	for name, test := range map[string]struct {
		afterApproval, beforeWrite map[string]any
		denied                     string
		reviews                    int32
		outcomes                   []string
	}{
		"a changed memo": {afterApproval: memo, reviews: 1, outcomes: []string{"SUCCEEDED"}},
		"paid before the send": {
			afterApproval: map[string]any{"status": "paid"},
			denied:        "(state_changed, state.status)",
			reviews:       1,
		},
		"held before the send":    {afterApproval: hold, denied: "(state_changed, state.dispute_hold)", reviews: 1},
		"a memo during the write": {beforeWrite: memo, reviews: 2, outcomes: []string{"CONFLICT", "SUCCEEDED"}},
		"a hold during the write": {
			beforeWrite: hold,
			denied:      "(wrong_state, state.dispute_hold)",
			reviews:     1,
			outcomes:    []string{"CONFLICT"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.newScene(t, "unpaid", "send_payment_reminder", `{"to": "ap@example.com"}`, test.afterApproval)
			s.billing.changeBeforeWrite(test.beforeWrite)
			if test.denied != "" {
				c.wantDenied(t, s, test.denied)
				assert.Empty(t, s.billing.written())
			} else {
				assert.Equal(t, answer{Kind: "done"}, c.run(t, s.proposal))
				assert.Equal(t, []string{"/invoice-42/send_payment_reminder map[to:ap@example.com]"},
					s.billing.written())
			}
			assert.Equal(t, test.reviews, s.reviews.Load())
			reports, err := c.reports(t.Context(), s.RequestID)
			require.NoError(t, err)
			require.Len(t, reports, len(test.outcomes))
			for i, outcome := range test.outcomes {
				assert.Contains(t, reports[i], outcome)
			}
		})
	}
}
