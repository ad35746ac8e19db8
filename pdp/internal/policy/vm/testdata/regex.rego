package p

allow if regex.match(`^[a-z_]+$`, input.tool)

deny contains "the path climbs" if regex.match(`(^|/)\.\.(/|$)`, input.args.path)

deny contains $"the path matches {pattern}" if {
	some pattern in data.patterns
	regex.match(pattern, lower(input.args.path))
}

review contains $"{to} is outside" if {
	some to in input.args.to
	not regex.match(`@example\.com$`, to)
}

preconditions := regex.split(`/+`, input.args.path)
