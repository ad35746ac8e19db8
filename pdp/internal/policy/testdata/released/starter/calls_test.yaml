# Calls, and what must come of them. `assent policy test` runs each as a server would.
# The key below is this file's name.
calls_test:
  - name: a refund at the threshold passes, and is charged to its actor
    call: &refund
      actor: &agent {id: agent-a, on_behalf_of: dana, roles: [support]}
      tool: create_refund
      resource: invoice-42
      args: {amount: 100}
      state: {status: paid, dispute_hold: false}
    decision: allow
    budgets: [{code: daily_refunds, key: agent-a, amount: 100}]

  - name: a refund over the threshold needs review, while status and hold stay as they are
    call: {<<: *refund, args: {amount: 100.01}}
    decision: needs-review
    reasons: [{code: over_threshold, field: args.amount}]
    preconditions: [state.status, state.dispute_hold]

  - name: a small refund that passes the daily budget needs review
    call: {<<: *refund, args: {amount: 10.01}}
    spent: {daily_refunds: 990}
    decision: needs-review
    reasons: [daily_refunds]

  - name: a refund that just fills the daily budget passes
    call: {<<: *refund, args: {amount: 10}}
    spent: {daily_refunds: 990}
    decision: allow

  - name: an amount in quotes is denied
    call: {<<: *refund, args: {amount: "240"}}
    decision: deny
    reasons: [{code: invalid_args, field: args.amount}]

  - name: a second amount under another spelling is denied
    call: {<<: *refund, args: {amount: 40, Amount: 2400}}
    decision: deny
    reasons: [{code: invalid_args, field: args.Amount}]

  - name: a refund that says nothing of a dispute is denied
    call: {<<: *refund, state: {status: paid}}
    decision: deny
    reasons: [{code: state_missing, field: state.dispute_hold}]

  - name: an actor without the role is denied
    call: {<<: *refund, actor: {id: agent-b, roles: [sales]}}
    decision: deny
    reasons: [not_allowed]

  - name: a tool that is not listed is denied
    call: {actor: *agent, tool: delete_customer}
    decision: deny
    reasons: [not_allowed]

  - name: reading an invoice passes
    call: {actor: *agent, tool: get_invoice}
    decision: allow

  - name: a reminder for an unpaid invoice needs review
    call: {actor: *agent, tool: send_payment_reminder, state: {status: unpaid, dispute_hold: false}}
    decision: needs-review
    reasons: [always_reviewed]

  - name: a reminder for a paid invoice is denied
    call: {actor: *agent, tool: send_payment_reminder, state: {status: paid, dispute_hold: false}}
    decision: deny
    reasons: [{code: wrong_state, field: state.status}]

  - name: the requester answers for a ticket, and may choose another priority
    call: {actor: *agent, tool: update_ticket_priority, args: {priority: high}, state: {priority: medium}}
    decision: needs-review
    requirements: [{approvers: [requester], quorum: 1}]
    editable: [{field: args.priority, options: [high, urgent]}]
