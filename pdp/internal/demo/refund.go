package demo

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/assent-pdp/assent/pdp/client"
)

var refundStory = story{
	name: "Refund",
	rule: "Refunds above 100 need review. An approval holds for one exact call, once.",
	scenes: []scene{
		{"240 waits for a person, and then runs once", (*stage).refundOnce},
		{"An approval of 240 does not cover 2,400", (*stage).refundMore},
		{"Nor another invoice", (*stage).refundAnotherInvoice},
		{"Nor another agent", (*stage).refundByAnotherAgent},
		{"A tool that is not on the allowlist is denied", (*stage).deleteCustomer},
		{"So is an amount that is missing, null, a string, negative or misspelt", (*stage).refundMalformed},
	},
}

const chargedTwice = "The statement shows both charges."

func refund(requestID, args string) client.Call {
	return client.Call{
		RequestID: requestID, Actor: agentA, Tool: "create_refund", Resource: "invoice-42",
		Args: json.RawMessage(args), Note: "Charged twice.",
	}
}

func (s *stage) refundOnce(ctx context.Context) error {
	call := refund("refund-1", `{"amount": 240}`)
	if err := s.propose(ctx, call, s.approves("lee", chargedTwice)); err != nil {
		return err
	}
	s.aside("The agent sends the same request again.")
	if err := wantDenied(s.propose(ctx, call), "already_used"); err != nil {
		return err
	}
	return s.showTrace(ctx, call.RequestID)
}

func (s *stage) refundMore(ctx context.Context) error {
	return s.swapAfterApproval(ctx, "refund-2",
		func(call *client.Call) { call.Args = json.RawMessage(`{"amount": 2400}`) })
}

func (s *stage) refundAnotherInvoice(ctx context.Context) error {
	return s.swapAfterApproval(ctx, "refund-3", func(call *client.Call) { call.Resource = "invoice-43" })
}

func (s *stage) refundByAnotherAgent(ctx context.Context) error {
	return s.swapAfterApproval(ctx, "refund-4", func(call *client.Call) { call.Actor.ID = "agent-b" })
}

// swapAfterApproval has the refund of 240 approved, and then sends another call under its request id.
func (s *stage) swapAfterApproval(ctx context.Context, requestID string, swap func(*client.Call)) error {
	call := refund(requestID, `{"amount": 240}`)
	review, err := s.openReview(ctx, call)
	if err != nil {
		return err
	}
	if err := s.approves("lee", chargedTwice)(ctx, review); err != nil {
		return err
	}
	swap(&call)
	_, err = s.openReview(ctx, call)
	return err
}

func (s *stage) deleteCustomer(ctx context.Context) error {
	return wantDenied(s.propose(ctx, client.Call{Actor: agentA, Tool: "delete_customer", Resource: "customer-7"}),
		"not_allowed")
}

func (s *stage) refundMalformed(ctx context.Context) (err error) {
	for _, args := range []string{
		`{}`, `{"amount": null}`, `{"amount": "240"}`, `{"amount": -240}`, `{"Amount": 2400}`,
	} {
		err = errors.Join(err, wantDenied(s.propose(ctx, refund(client.NewID(), args)), "invalid_args"))
	}
	return err
}
