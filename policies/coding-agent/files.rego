package assent

review contains {"code": "read_outside", "message": listing("Reads outside the project", paths)} if {
	paths := {path | some path in read; not readable(path)}
	count(paths) > 0
}

review contains {"code": "write_outside", "message": listing("Writes outside the project", paths)} if {
	paths := {path | some path in written; not writable(path)}
	count(paths) > 0
}

# What is in these can start programs, with no further call to judge.
review contains {"code": "write_to_tooling", "message": listing("Writes to a tool's own settings", paths)} if {
	paths := {path | some path in written; tooling(path)}
	count(paths) > 0
}

# Claude Code keeps its worktrees under .claude, and each is a project like any other.
tooling(path) if {
	place := lower(replace(path, "/.claude/worktrees/", "/"))
	some name in data.tooling
	contains(concat("", [place, "/"]), concat("", ["/", name, "/"]))
}

read contains path if {
	data.tools[input.tool] in {"reads", "searches"}
	some path in input.state.paths
}

read contains path if some path in input.state.reads

read contains path if {
	some i, entry in described
	entry.does != "nothing"
	entry.does != "wraps"
	entry.does != "writes"
	some path in array.concat(input.state.commands[i].paths, [folder_of(input.state.commands[i])])
}

# Only a git command has `git`.
read contains command.git.dir if {
	some command in input.state.commands
	command.git
}

written contains path if {
	data.tools[input.tool] == "writes"
	some path in input.state.paths
}

written contains path if {
	some path in input.state.writes
	not path in {"/dev/null", "/dev/stdout", "/dev/stderr"}
}

written contains path if {
	some i, entry in described
	entry.does == "writes"
	some path in input.state.commands[i].paths
}

writable(path) if within(input.state.project, path)

writable(path) if {
	some folder in data.also_writable
	within(folder, path)
}

readable(path) if writable(path)

readable(path) if {
	some folder in array.concat(data.also_readable, ["/dev/null"])
	within(folder, path)
}

within(folder, path) if startswith(concat("", [path, "/"]), concat("", [trim_suffix(folder, "/"), "/"]))
