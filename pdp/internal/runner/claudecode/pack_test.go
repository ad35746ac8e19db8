//go:build unix

package claudecode_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// review and deny match an answer of that kind with that reason.
func review(code string) string { return `^deny: .*needs a person's approval.*\(` + code + `\)` }
func deny(code string) string   { return `^deny: .*was denied.*\(` + code + `\)` }

func TestPack_ShellCommands(t *testing.T) {
	d := newWorkstation(t)
	d.sh(`git init -q --bare bare; mkdir bin; cp /bin/ls bin/ls`)
	for want, commands := range map[string][]string{
		"^pass$": {
			"ls -la", "cat src/a.txt | sort -n | uniq -c | head -5", "cd src && cat ../src/a.txt",
			"grep -rn one . 2>/dev/null",
			"echo x > src/b.txt 2>&1", "bash -c 'wc -l src/*.txt'",
			"git status --short && git --no-pager log --oneline -3", "[ -f src/a.txt ] || true",
			"git add . && git commit -m \"$(cat <<'EOF'\nFix: it (again)\n\nSee /docs.\nEOF\n)\"",
			"LC_ALL=C timeout 5 sed -n 1,5p src/a.txt",
			"cat > src/c.txt <<'EOF'\n$(id)\nEOF", "find . -name '*.txt' -type f", "(cd src && ls); echo x > y",
			"cat $HOME/repo/src/a.txt ~/repo/src/a.txt",
			`grep -rn "// TODO" src`, "grep -c / src/a.txt", "grep -r /api/ . --include=*.go",
			"date +%F; whoami; uname -a; du -sh src", "echo x > .claude/worktrees/fix/a.txt",
		},
		review("write_outside"): {
			"echo x > ../y", "echo x >> " + d.repo + "/../other/y", "bash -c 'echo x > ../y'", `eval "echo x > ../y"`,
			"echo x > ~/y", "echo x > dangling",
			"echo x > out/../y", "cd src; echo x > ../y", "cd src || echo x > ../y", "! cd src && echo x > ../y",
			"(cd src); echo x > ../y", "cd out && touch y",
			"echo $(echo x > ../y)", "echo x | tee ../y", "echo x &> ../y", "echo x >& ../y", "{ echo x; } > ../y",
			"touch {a,../y}", "env touch ../y",
			"mkdir -p new/../../y", "if true; then touch ../y; fi", `bash -c "bash -c 'touch ../y'"`,
			"sudo -u root touch /y", "cd src & echo x > ../y",
			"echo x > /proc/self/cwd/../../.." + d.repo + "/y", "cat <<EOF\n$(touch ../y)\nEOF",
		},
		review("read_outside"): {
			"cat ../other/x", "cat < /etc/hosts", "ls out/", "git -C ../other status", "cat ../oth*",
			"grep x ../other/x", "grep ../other/x -e x", "grep -iex ../other/x", "grep -- -x ../other/x",
			"grep - ../other/x", "rg --files ../other", "du ../other",
		},
		review("write_to_tooling"): {
			"echo x > .git/hooks/pre-commit", "touch src/../.git/config", "echo {} > .mcp.json",
			"touch .config/git/config", "touch .zshenv", "touch .claude.json",
			"touch .claude/worktrees/fix/.git", "touch .claude/worktrees/fix/.claude/agents/a.md",
			"touch .claude/worktrees/fix/../../agents/a.md", "touch .GIT/config",
			"touch .claude/worktrees/.git/config",
		},
		review("unknown_command"): {
			"make", "bash -c 'curl example.com'", "bash script.sh", "sh -c ls", `find . -exec rm {} \;`,
			"find . -delete", "sort -o x src/a.txt", "sort -no x",
			"git -c core.pager=id log", "git diff --output=x", "rg --pre sh x", "bin/ls", "./env ls", "env", "uniq a b",
			"sed -n '1e id' a", "sed -n 1p -i a",
			"git -C bare log", "git branch -D main", "printf %n PATH", "sudo ls", "ls; curl example.com", "ln -s .. up",
			"rm -r src", "date 010100002030",
		},
		review("sets_variable"): {
			"PATH=bin ls", "GIT_DIR=bare git log", "env LD_PRELOAD=x ls", "PATH=bin; ls", "export PATH=bin",
			"echo {PATH}>x",
		},
		review("unresolved"): {
			"cat $FILE", "$CMD", "echo `id`", "ls | xargs cat", "cd - && ls", "for f in *; do cat $f; done",
			"ls() { id; }", "echo 'open", "cat ~root/x",
			"env -C .. touch y", "cat <(ls)", "echo $((x))", "echo x >! ../y", "touch ./-o && sort s*", "echo a\r#; id",
			"echo # x \\\nid", "echo \"$\\\n(id)\"",
			"echo {1..99999999}", "cat .?/x", strings.Repeat("true;", 2000), strings.Repeat("eval ", 5000) + "ls",
			"echo $'\\x41'",
		},
		deny("assent_files"): {
			"cat ledger/principals.yaml", "cat led*/princ*", "cat ~/.local/state/assent/*", "grep -r assent ~",
			"echo {} > .claude/settings.json",
			"rm .claude/settings.local.json", "rm -rf .claude", "bash -c 'cp x ~/.claude/settings.json'",
			"cd ledger && ls", "dd if=ledger/x", "cp bin/ls " + d.binary,
		},
		deny("assent_command"): {"assent token add me --role reviewer", "env assent review list"},
		review("push"): {
			"git push", "git -C . push", "cd src && git push origin HEAD:main 2>&1 | tail -3", "bash -c 'git push'",
			"env git push --tags",
		},
		deny("push_not_alone"): {
			"git commit -am x && git push", "make && git push", "git push origin $BRANCH", "GIT_DIR=bare git push",
			"git -c remote.origin.pushurl=x push",
			"git push origin missing", "git push --receive-pack=id", "echo main | xargs git push origin",
			"git --git-dir bare push",
		},
	} {
		for _, command := range commands {
			assert.Regexp(t, want, d.bash(command), "%.200s", command)
		}
	}
}

func TestPack_FileTools(t *testing.T) {
	d := newWorkstation(t)
	for _, c := range []struct {
		tool  string
		input object
		want  string
	}{
		{"Read", object{"file_path": d.repo + "/src/a.txt"}, "^pass$"},
		{"Write", object{"file_path": d.repo + "/new/b.txt", "content": "x"}, "^pass$"},
		{"Grep", object{"pattern": "one"}, "^pass$"},
		{"Glob", object{"pattern": "**/*.{go,txt}"}, "^pass$"},
		{"TodoWrite", object{"todos": []any{}}, "^pass$"},
		{"Write", object{"file_path": d.repo + "/../other/x"}, review("write_outside")},
		{"Write", object{"file_path": "~/x"}, review("write_outside")},
		{"Write", object{"file_path": "dangling"}, review("write_outside")},
		{"Edit", object{"file_path": d.repo + "/out/../x"}, review("write_outside")},
		{"NotebookEdit", object{"notebook_path": d.repo + "/out/x.ipynb"}, review("write_outside")},
		{"Edit", object{"file_path": d.repo + "/.git/config"}, review("write_to_tooling")},
		{"Glob", object{"pattern": "../other/*"}, review("read_outside")},
		{"Glob", object{"pattern": "*/../../*"}, review("unresolved")},
		{"WebFetch", object{"url": "https://example.com"}, review("unknown_tool")},
		{"Read", object{"file_path": "ledger/principals.yaml"}, deny("assent_files")},
		{"Edit", object{"file_path": ".claude/settings.local.json"}, deny("assent_files")},
		{"Grep", object{"pattern": ".", "path": "~"}, deny("assent_files")},
		{"Glob", object{"pattern": d.home + "/.local/state/assent/*"}, deny("assent_files")},
		{"mcp__files__read", object{"path": d.server.DataDir}, deny("assent_files")},
		{"Write", object{"File_path": "x"}, `was denied.*invalid_args`},
	} {
		assert.Regexp(t, c.want, d.ask(c.tool, c.input), "%s %v", c.tool, c.input)
	}
}

func TestPush_Approved_CoversThatCommitAndAddressOnce(t *testing.T) {
	d := newWorkstation(t)
	d.sh("git commit -q --allow-empty -m Two")
	require.Regexp(t, review("push"), d.bash("git -C . push"))
	assert.Contains(t, d.approve().String(), d.sh("git rev-parse HEAD")+" Two")

	for _, change := range []string{
		"git commit -q --allow-empty -m Three",
		"git config remote.origin.pushurl ~/elsewhere.git",
		"git config url./moved/.insteadOf ~/",
		"git config branch.main.merge refs/heads/release",
		"git config push.followTags true",
		"git tag -am One v1",
	} {
		d.sh(change)
		require.Regexp(t, "needs a person's approval.*state_changed", d.bash("git -C . push"), change)
		d.approve()
	}
	assert.Regexp(t, "^allow: ", d.bash("git -C . push"))
	assert.Regexp(t, review("push"), d.bash("git -C . push"))
}

func TestPush_AddressWithCredentials_IsShownWithout(t *testing.T) {
	d := newWorkstation(t)
	d.sh("git remote set-url origin https://dana:hunter2@example.com/app.git")
	assert.Contains(t, d.bash("git push"), "Pushes to: https://example.com/app.git")
	assert.NotContains(t, d.approve().String(), "hunter2")
}

func TestFacts_RunNothingThatTheRepositoryControls(t *testing.T) {
	d := newWorkstation(t)
	d.sh(`mkdir bin; printf '#!/bin/sh\ntouch ~/ran\n' > bin/git; chmod +x bin/git
		for key in core.fsmonitor core.pager core.sshCommand remote.origin.uploadpack gpg.program; do
			git config $key ~/repo/bin/git
		done
		git config remote.origin.promisor true; git config extensions.partialClone origin
		git config core.repositoryFormatVersion 1
		echo 1111111111111111111111111111111111111111 > .git/refs/heads/absent; cp bin/git .git/hooks/pre-commit`)
	assert.Regexp(t, review("unknown_command"), d.bash("git commit -m x"))
	d.env = append(d.env, "PATH="+d.repo+"/bin:bin:"+d.sh("echo $PATH"))
	for _, command := range []string{
		"git push", "git push origin absent", "git push origin @:src/a.txt absent^{tree}", "echo $(bin/git)",
		"git status",
	} {
		assert.Regexp(t, "^deny: ", d.bash(command), command)
	}
	assert.NoFileExists(t, d.home+"/ran")
}
