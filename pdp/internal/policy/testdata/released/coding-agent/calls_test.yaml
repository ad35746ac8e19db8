# Calls, and what must come of them. `assent policy test` runs each as a server would.
# The key below is this file's name. Each state is what the hook gathers for such a call.
calls_test:
  - name: editing in the project passes
    call: &edit
      actor: {id: claude-code}
      tool: Edit
      args: {file_path: /home/dana/app/main.go}
      state: &state
        project: /home/dana/app
        dir: /home/dana/app
        secrets: [/home/dana/.local/state/assent, /var/lib/assent]
        settings: [/home/dana/app/.claude/settings.local.json]
        paths: [/home/dana/app/main.go]
        commands: []
        reads: []
        writes: []
        variables: []
        globs: false
        unresolved: []
    decision: allow

  - name: a folder whose name only starts like the project's is outside
    call: {<<: *edit, args: {file_path: ../app2/x}, state: {<<: *state, paths: [/home/dana/app2/x]}}
    decision: needs-review
    reasons: [write_outside]

  - name: a write into .git needs review, in any case of letters
    call: {<<: *edit, args: {file_path: .GIT/config}, state: {<<: *state, paths: [/home/dana/app/.GIT/config]}}
    decision: needs-review
    reasons: [write_to_tooling]

  - name: reading outside needs review
    call: {<<: *edit, tool: Read, args: {file_path: /etc/hosts}, state: {<<: *state, paths: [/etc/hosts]}}
    decision: needs-review
    reasons: [read_outside]

  - name: the ledger is closed
    call: {<<: *edit, tool: Read, args: {file_path: link}, state: {<<: *state, paths: [/var/lib/assent/ledger.db]}}
    decision: deny
    reasons: [assent_files]

  - name: so are the settings of any project
    call: {<<: *edit, args: {file_path: link}, state: {<<: *state, paths: [/srv/.claude/settings.json]}}
    decision: deny
    reasons: [assent_files]

  - name: a search may not pass over the token
    call: {<<: *edit, tool: Grep, args: {pattern: assent, path: "~"}, state: {<<: *state, paths: [/home/dana]}}
    decision: deny
    reasons: [assent_files]

  - name: a search of the project passes, as its settings hold no secret
    call: {<<: *edit, tool: Grep, args: {pattern: main}, state: {<<: *state, paths: [/home/dana/app]}}
    decision: allow

  - name: a file tool without its facts is denied
    call: {<<: *edit, state: {<<: *state, paths: []}}
    decision: deny
    reasons: [invalid_state]

  - name: a tool that the pack does not know needs review
    call: {<<: *edit, tool: mcp__mail__send, args: {to: sam}, state: {<<: *state, paths: []}}
    decision: needs-review
    reasons: [unknown_tool]

  - name: a push needs review
    call: &push
      <<: *edit
      tool: Bash
      args: {command: git push}
      state: &pushing
        <<: *state
        paths: []
        commands:
          - &git_push
            program: git
            file: /usr/bin/git
            dir: /home/dana/app
            args: [push]
            paths: []
            wraps: false
            git:
              dir: /home/dana/app
              repository: /home/dana/app/.git
              options: []
              subcommand: push
              args: []
              push:
                urls: ["git@example.com:app.git"]
                branch: main
                sources: {HEAD: 5f1d7a0}
                commits: [5f1d7a0 Fix the total]
                settings: {}
    decision: needs-review
    reasons: [{code: push, message: "Pushes to: git@example.com:app.git."}]

  - name: a push after a program that may commit is denied
    call:
      <<: *push
      args: {command: make && git push}
      state:
        <<: *pushing
        commands: [{program: make, file: /usr/bin/make, dir: /home/dana/app, args: [], paths: [], wraps: false}, *git_push]
    decision: deny
    reasons: [push_not_alone]

  - name: so is one after a change to git's settings
    call: {<<: *push, args: {command: "> .git/config; git push"}, state: {<<: *pushing, writes: [/home/dana/app/.git/config]}}
    decision: deny
    reasons: [push_not_alone]
