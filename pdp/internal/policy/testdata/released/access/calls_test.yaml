# Calls, and what must come of them. `assent policy test` runs each as a server would.
# The key below is this file's name.
calls_test:
  - name: admin needs two people from security, while employment and groups stay as they are
    call: &admin
      actor: &agent {id: agent-a, on_behalf_of: dana, roles: [access-agent]}
      tool: grant_role
      resource: sam
      args: {role: admin, days: 7, reason: On call.}
      state: {employment: active, groups: [engineering, staff]}
    decision: needs-review
    requirements: [{code: role_grant, approvers: ["group:security"], quorum: 2}]
    preconditions: [state.employment, state.groups]
    editable: [args.days]

  - name: the person who would get the role cannot vote
    call: *admin
    decision: needs-review
    reviewer: {id: sam, groups: [security]}
    ineligible: [own_access]

  - name: nor can they if their id is sent in another case or with a space
    call: {<<: *admin, resource: "Sam "}
    decision: needs-review
    reviewer: {id: sam, groups: [security]}
    ineligible: [own_access]

  - name: a colleague can
    call: *admin
    decision: needs-review
    reviewer: {id: lee, groups: [security]}
    ineligible: []

  - name: developer needs one lead
    call: {<<: *admin, args: {role: developer, days: 90, reason: Joined the team.}}
    decision: needs-review
    requirements: [{approvers: ["group:engineering-leads"], quorum: 1}]

  - name: viewer needs nobody
    call: &viewer {<<: *admin, args: {role: viewer, days: 30, reason: Reads reports.}}
    decision: allow
    budgets: [{code: daily_grants, key: agent-a, amount: 1}]

  - name: the day's twenty-first grant goes to security
    call: *viewer
    spent: {daily_grants: 20}
    decision: needs-review
    requirements: [{code: daily_grants, approvers: ["group:security"]}]

  - name: someone who has given notice gets no role
    call: {<<: *viewer, state: {employment: notice, groups: [staff]}}
    decision: deny
    reasons: [not_employed]

  - name: a grant that says nothing of employment is denied
    call: {<<: *viewer, state: {groups: [staff]}}
    decision: deny
    reasons: [{code: invalid_state, field: state.employment}]

  - name: admin is for engineers
    call: {<<: *admin, state: {employment: active, groups: [finance]}}
    decision: deny
    reasons: [wrong_group]

  - name: whoever creates payments cannot approve them
    call:
      <<: *admin
      args: {role: payment_approver, days: 30, reason: Cover.}
      state: {employment: active, groups: [finance, payment-creators]}
    decision: deny
    reasons: [conflict]

  - name: admin lasts a week at most
    call: {<<: *admin, args: {role: admin, days: 8, reason: On call.}}
    decision: deny
    reasons: [{code: too_long, field: args.days}]

  - name: a role under another spelling is denied
    call: {<<: *admin, args: {role: Admin, days: 1, reason: On call.}}
    decision: deny
    reasons: [unknown_role]

  - name: a grant to nobody is denied
    call: {<<: *viewer, resource: ""}
    decision: deny
    reasons: [no_person]

  - name: another agent is denied
    call: {<<: *viewer, actor: {id: agent-b, roles: [support]}}
    decision: deny
    reasons: [not_allowed]

  - name: listing grants passes
    call: {actor: *agent, tool: list_grants, resource: sam}
    decision: allow

  - name: revoking one of several admins passes
    call: &revoke {actor: *agent, tool: revoke_role, resource: sam, args: {role: admin}, state: {holders: 2}}
    decision: allow
    preconditions: [state.holders]

  - name: revoking the last admin needs two people
    call: {<<: *revoke, state: {holders: 1}}
    decision: needs-review
    requirements: [{code: last_admin, quorum: 2}]

  - name: so does revoking it under another spelling
    call: {<<: *revoke, args: {role: Admin}, state: {holders: 1}}
    decision: needs-review
    requirements: [{code: last_admin, quorum: 2}]

  - name: the day's twenty-first revocation goes to security
    call: *revoke
    spent: {daily_revocations: 20}
    decision: needs-review
    requirements: [{code: daily_revocations, approvers: ["group:security"]}]
