package p

allow if {
	some pattern in data.globs
	glob.match(pattern, ["/"], input.args.path)
}

deny contains "the file is secret" if glob.match("**/{.env,*.pem}", ["/"], input.args.path)

review contains $"{to} is outside" if {
	some to in input.args.to
	not glob.match("*@example.com", [], to)
}
