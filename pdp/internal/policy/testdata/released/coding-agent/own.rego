package assent

# An agent that can reach these can approve its own calls, or switch the hook off.
deny contains {"code": "assent_files", "message": listing("Assent's data, token and settings are closed", paths)} if {
	paths := {path | some path in named; closed(path)} | emptied
	count(paths) > 0
}

deny contains {"code": "assent_files", "message": listing(advice, paths)} if {
	advice := "Search from a narrower folder, as Assent's data or token lies under"
	paths := {path | some path in searched; holds_secret(path)}
	count(paths) > 0
}

deny contains {"code": "assent_command", "message": "The agent may not run Assent's own commands."} if {
	some command in input.state.commands
	regex.match(`(?i)(^|/)assent$`, command.program)
}

named contains path if {
	some key in ["paths", "reads", "writes"]
	some path in input.state[key]
}

named contains path if {
	some i, command in input.state.commands
	not described[i].does == "nothing"
	some path in array.concat(command.paths, [command.dir])
}

searched contains path if {
	data.tools[input.tool] == "searches"
	some path in input.state.paths
}

searched contains path if {
	some i, entry in described
	entry.does == "searches"
	some path in input.state.commands[i].paths
}

searched contains command.dir if {
	some i, command in input.state.commands
	described[i].does == "searches"
	descends(command)
}

# With no file named, these search the working folder.
descends(command) if not command.program in {"git", "grep"}

descends(command) if {
	command.program == "grep"
	some arg in command.args
	regex.match(`^-[A-Za-z]*[rR]|^--recursive$`, arg)
}

# To remove or move the folder that holds such a file is to remove the file.
emptied contains path if {
	some i, command in input.state.commands
	not looks_only(i)
	some path in command.paths
	not within(path, input.state.project)
	some file in own_files
	within(lower(path), file)
}

# In lower case, as some file systems ignore it.
own_files contains lower(file) if some file in array.concat(input.state.secrets, input.state.settings)

closed(path) if {
	some file in own_files
	within(file, lower(path))
}

closed(path) if regex.match(`(?i)/(assent-data(/|$)|\.claude/settings(\.local)?\.json$)`, path)

holds_secret(folder) if {
	some file in input.state.secrets
	within(lower(folder), lower(file))
}
