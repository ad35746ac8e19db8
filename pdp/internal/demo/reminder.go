package demo

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/assent-pdp/assent/pdp/client"
)

var reminderStory = story{
	name: "Reminder",
	rule: "A reminder is approved while the invoice is unpaid and undisputed. " +
		"The approval lasts only as long as those facts.",
	scenes: []scene{
		{"A changed memo leaves the approval good", (*stage).remindAfterMemo},
		{"Paid before the send: nothing is sent", (*stage).remindAfterPayment},
		{"Put on hold before the send: nothing is sent", (*stage).remindAfterHold},
		{
			"A harmless change between Verify and the write: a fresh decision, never a blind retry",
			(*stage).remindDuringMemo,
		},
		{"A hold between Verify and the write: nothing is sent", (*stage).remindDuringHold},
	},
}

const (
	overdue = "Thirty days overdue."

	paid    = `{"status": "paid"}`
	onHold  = `{"dispute_hold": true}`
	newMemo = `{"memo": "Prefers email."}`
)

func reminder(invoiceID string) client.Call {
	return client.Call{
		RequestID: "remind-" + invoiceID, Actor: agentA, Tool: "send_payment_reminder", Resource: invoiceID,
		Args: json.RawMessage(`{"to": "ap@example.com"}`),
	}
}

// changes returns a change that someone else makes to the call's invoice.
func (s *stage) changes(ctx context.Context, call client.Call, patch string) func() error {
	return func() error {
		s.aside("Meanwhile, %s changes: %s", call.Resource, patch)
		got, err := s.billing.send(ctx, http.MethodPatch, "/invoices/"+call.Resource, nil, []byte(patch))
		if err != nil {
			return err
		}
		return got.err()
	}
}

func (s *stage) remindAfter(ctx context.Context, call client.Call, patch string) error {
	return s.propose(ctx, call, s.approves("lee", overdue).then(s.changes(ctx, call, patch)))
}

func (s *stage) remindAfterMemo(ctx context.Context) error {
	return s.remindAfter(ctx, reminder("invoice-51"), newMemo)
}

func (s *stage) remindAfterPayment(ctx context.Context) error {
	call := reminder("invoice-52")
	if err := wantDenied(s.remindAfter(ctx, call, paid), "state_changed"); err != nil {
		return err
	}
	return s.showTrace(ctx, call.RequestID)
}

func (s *stage) remindAfterHold(ctx context.Context) error {
	return wantDenied(s.remindAfter(ctx, reminder("invoice-53"), onHold), "state_changed")
}

func (s *stage) remindDuringMemo(ctx context.Context) error {
	call := reminder("invoice-54")
	s.beforeWrite = s.changes(ctx, call, newMemo)
	return s.propose(ctx, call, s.approves("lee", overdue), s.approves("lee", "Only the memo changed."))
}

func (s *stage) remindDuringHold(ctx context.Context) error {
	call := reminder("invoice-55")
	s.beforeWrite = s.changes(ctx, call, onHold)
	if err := wantDenied(s.propose(ctx, call, s.approves("lee", overdue)), "wrong_state"); err != nil {
		return err
	}
	return s.showTrace(ctx, call.RequestID)
}
