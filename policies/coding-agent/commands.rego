package assent

review contains {"code": "unknown_command", "message": listing("Not known to be harmless as written", names)} if {
	names := {name_of(command) |
		some i, command in input.state.commands
		not harmless[i]
		not pushes[i]
	}
	count(names) > 0
}

review contains {"code": "sets_variable", "message": listing("Sets a variable that may change what runs", names)} if {
	names := {name | some name in input.state.variables; not name in data.harmless_variables}
	count(names) > 0
}

# The facts were gathered before the script's own writes, which can make a file named like an option.
review contains {"code": "unresolved", "message": "Writes files and also uses a wildcard."} if {
	input.state.globs
	count(written) > 0
}

# Each command's entry in data.yaml, by its place in the list. One that has none needs review, as unknown.
described[i] := data.programs[command.program] if {
	some i, command in input.state.commands
	not command.git
	data.programs[command.program]
}

described[i] := data.git[command.git.subcommand] if {
	some i, command in input.state.commands
	data.git[command.git.subcommand]
}

harmless contains i if {
	some i, entry in described
	command := input.state.commands[i]
	genuine(command)
	only_wraps := entry.does == "wraps"
	command.wraps == only_wraps
	not risky_git[i]
	fits(entry, object.get(command, ["git", "args"], command.args))
}

# A program in the project may be anything, whatever it is called.
genuine(command) if {
	not contains(command.program, "/")
	not writable(command.file)
}

fits(entry, args) if {
	every arg in args {
		matches(pattern_for(entry, arg), arg)
	}
	every i, pattern in object.get(entry, "starts", []) {
		matches(pattern, args[i])
	}
}

pattern_for(entry, arg) := object.get(entry, "options", "") if startswith(arg, "-")

pattern_for(entry, arg) := object.get(entry, "operands", "(?s).*") if not startswith(arg, "-")

matches(pattern, text) if regex.match(concat("", ["^(?:", pattern, ")$"]), text)

looks_only(i) if {
	described[i].does != "writes"
	not described[i].records
}

name_of(command) := trim_space(concat(" ", [command.program, object.get(command, ["git", "subcommand"], "")]))

folder_of(command) := object.get(command, ["git", "dir"], command.dir)
