package assent

# The whole state is bound, so the approval covers these commits and this address only.
review contains {"code": "push", "message": listing("Pushes to", urls)} if {
	urls := {url | some command in input.state.commands; some url in command.git.push.urls}
	count(urls) > 0
}

# Otherwise a reviewer would approve commits that they have not seen.
deny contains {"code": "push_not_alone", "message": advice} if {
	count(pushes) > 0
	not pinned
	advice := "What this would push is not known yet. Run a plain git push, of commits that exist, as a call of its own."
}

pushes contains i if {
	some i, command in input.state.commands
	command.git.subcommand == "push"
}

pinned if {
	input.state.unresolved == []
	not writes_to_git
	every i, command in input.state.commands {
		leaves_refs(i, command)
	}
}

writes_to_git if {
	some path in written
	regex.match(`(?i)/\.git(config|/|$)|/git/config$`, path)
}

leaves_refs(_, command) if {
	command.git.push
	genuine(command)
}

leaves_refs(i, _) if {
	harmless[i]
	not described[i].records
}

# An option such as -c can name a program to run.
risky_git contains i if {
	some i, command in input.state.commands
	some option in command.git.options
	option != "--no-pager"
}

# So can the settings of a bare repository, which are plain files that the agent may have written.
risky_git contains i if {
	some i, command in input.state.commands
	command.git
	not regex.match(`^$|/\.git$`, command.git.repository)
}

# Or which this very script writes.
risky_git contains i if {
	count(written) > 0
	some i, command in input.state.commands
	command.git
	command.git.repository != concat("/", [command.git.dir, ".git"])
}

# A commit runs the hooks, and they often run the project's own code.
risky_git contains i if {
	some i, command in input.state.commands
	count(object.get(command, ["git", "hooks"], [])) > 0
}

# These reach the whole repository from any folder.
risky_git contains i if {
	some i, command in input.state.commands
	data.git[command.git.subcommand].does == "searches"
	holds_secret(trim_suffix(command.git.repository, "/.git"))
}
