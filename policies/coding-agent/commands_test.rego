package assent_test

import data.assent

command(program, args) := {
	"program": program,
	"file": concat("/", ["/usr/bin", program]),
	"dir": "/app",
	"args": args,
	"paths": [concat("/", ["/app", arg]) | some arg in args],
	"wraps": false,
}

git(subcommand, facts) := object.union(command("git", []), {"git": object.union(
	{"dir": "/app", "repository": "/app/.git", "options": [], "subcommand": subcommand, "args": []},
	facts,
)})

# The codes of every reason to deny or review a script with these commands and other facts.
codes(commands, facts) := found if {
	state := object.union(
		{
			"project": "/app", "secrets": ["/data"], "settings": ["/app/.claude/settings.json"], "commands": commands,
			"paths": [], "reads": [], "writes": [], "variables": [], "globs": false, "unresolved": [],
		},
		facts,
	)

	# regal ignore:with-outside-test-context
	reasons := assent.deny | assent.review with input as {"tool": "Bash", "state": state}
	found := {reason.code | some reason in reasons}
}

test_known_program_passes_with_harmless_arguments if {
	codes([command("sort", ["-n", "a"]), command("sed", ["-n", "1,5p", "a"]), command("touch", ["a"])], {}) == set()
}

test_known_program_needs_review_with_any_other if {
	every program, args in {"sort": ["-o", "a"], "find": ["-exec"], "rg": ["--pre=sh"], "sed": ["-n", "e id"]} {
		codes([command(program, args)], {}) == {"unknown_command"}
	}
}

test_program_in_the_project_is_unknown if {
	codes([object.union(command("ls", []), {"file": "/app/bin/ls"})], {}) == {"unknown_command"}
}

test_redirections_are_reads_and_writes if {
	codes([], {"reads": ["/etc/hosts"], "writes": ["/y"]}) == {"read_outside", "write_outside"}
	codes([], {"reads": ["/dev/null"], "writes": ["/dev/null"]}) == set()
}

test_other_folders_can_be_opened if {
	codes([], {"writes": ["/scratch/y"]}) == set() with data.also_writable as ["/scratch/"]
	codes([], {"reads": ["/docs/a"], "writes": ["/docs/a"]}) == {"write_outside"} with data.also_readable as ["/docs"]
}

test_what_cannot_be_known_needs_review if {
	codes([], {"unresolved": ["$X"]}) == {"unresolved"}
	codes([], {"globs": true, "writes": ["/app/-o"]}) == {"unresolved"}
	codes([], {"variables": ["PATH"]}) == {"sets_variable"}
	codes([], {"variables": ["TZ"]}) == set()
}

test_assent_is_closed if {
	"assent_command" in codes([command("assent", ["review"])], {})
	"assent_files" in codes([command("mv", [".claude", "x"])], {})
	codes([command("ls", [".claude"])], {}) == set()
}

test_search_of_a_folder_with_the_data_is_denied if {
	inside := {"secrets": ["/app/data"]}
	codes([command("rg", ["x"])], inside) == {"assent_files"}
	codes([command("grep", ["-rn", "x"])], inside) == {"assent_files"}
	codes([command("grep", ["x"])], inside) == set()
	codes([git("add", {"args": ["-A"]})], inside) == {"unknown_command"}
}

test_git_that_could_run_a_program_needs_review if {
	codes([git("commit", {})], {}) == set()
	codes([git("commit", {"hooks": ["pre-commit"]})], {}) == {"unknown_command"}
	codes([git("status", {"options": ["-c", "a=b"]})], {}) == {"unknown_command"}
	codes([git("status", {"repository": "/app/bare"})], {}) == {"unknown_command"}
	codes([git("status", {"dir": "/app/new"})], {"writes": ["/app/new/HEAD"]}) == {"unknown_command"}
}

test_push_may_go_with_commands_that_only_look if {
	push := git("push", {"push": {"urls": ["/remote"]}})
	codes([git("status", {}), push], {}) == {"push"}
	codes([git("commit", {}), push], {}) == {"push", "push_not_alone"}
}

test_every_tool_has_a_schema if object.keys(data.tools) == object.keys(data.schemas)
