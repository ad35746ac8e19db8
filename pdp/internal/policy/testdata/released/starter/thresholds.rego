package assent

review contains entry if {
	settings.review
	not thresholds
	entry := object.union(reviewers, {
		"code": "always_reviewed",
		"message": sprintf("Every call of %s needs review.", [input.tool]),
	})
}

review contains entry if {
	some arg, limit in thresholds
	not within(arg, limit)
	entry := object.union(reviewers, {
		"code": "over_threshold",
		"message": sprintf("%s needs review when %s is above %v.", [input.tool, arg, limit]),
		"field": ["args", arg],
	})
}

thresholds := above if {
	above := settings.review.above
	is_object(above)
	count(above) > 0
}

# Rego orders values of any type, and null is below 100. So only two numbers can be within a limit.
within(arg, limit) if {
	is_number(limit)
	is_number(input.args[arg])
	input.args[arg] <= limit
}

default reviewers := {}

reviewers := object.remove(settings.review, ["above"])

budgets contains object.union(budget, charge) if {
	budget := object.union(reviewers, object.remove(settings.budget, ["arg"]))
}

charge := {"key": input.actor.id, "amount": input.args[arg]} if arg := settings.budget.arg

charge := {"key": input.actor.id, "amount": 1} if not settings.budget.arg
