package assent

# Taking access away is safe, unless nobody would be left to give it back.
review contains entry if {
	input.tool == "revoke_role"
	may_be_admin
	input.state.holders <= 1
	entry := {
		"code": "last_admin",
		"message": "Revoking what may be the last admin needs approval.",
		"approvers": data.roles.admin.approvers,
		"quorum": data.roles.admin.quorum,
	}
}

may_be_admin if input.args.role == "admin"

# The directory may read a name that is not listed, such as "Admin", as that role.
may_be_admin if not data.roles[input.args.role]

preconditions contains "state.holders" if input.tool == "revoke_role"

# One revocation at a time must not add up to locking everyone out.
budgets contains charge if {
	input.tool == "revoke_role"
	charge := {
		"code": "daily_revocations",
		"key": input.actor.id,
		"amount": 1,
		"max": data.daily_revocations.max,
		"window": "24h",
		"over": "review",
		"approvers": data.daily_revocations.approvers,
	}
}
