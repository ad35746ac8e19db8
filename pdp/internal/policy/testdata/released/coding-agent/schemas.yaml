# Claude Code adds optional arguments often, so each tool's args may have keys that are not listed here.
schemas:
  Bash:
    args:
      type: object
      required: [command]
      properties:
        command: &text {type: string}
    state: &state
      type: object
      additionalProperties: false
      required: [project, dir, secrets, settings, paths, commands, reads, writes, variables, globs, unresolved]
      properties:
        project: &path {type: string, pattern: "^/"}
        dir: *path
        secrets: &paths {type: array, items: *path}
        settings: *paths
        paths: *paths
        reads: *paths
        writes: *paths
        variables: &texts {type: array, items: *text}
        globs: {type: boolean}
        unresolved: *texts
        commands:
          type: array
          items:
            type: object
            required: [program, file, dir, args, paths, wraps]
            properties:
              program: *text
              file: *text
              dir: *path
              args: *texts
              paths: *paths
              wraps: {type: boolean}
              git:
                type: object
                required: [dir, repository, options, subcommand, args]
                properties:
                  dir: *path
                  repository: *text
                  options: *texts
                  subcommand: *text
                  args: *texts
                  hooks: *texts
                  push:
                    type: object
                    required: [urls, branch, sources, commits, settings]
                    properties:
                      urls: *texts
                      branch: *text
                      sources: {type: object, additionalProperties: *text}
                      commits: *texts
                      settings: {type: object, additionalProperties: *texts}
                      all_refs: *text

  Read: &file
    args:
      type: object
      required: [file_path]
      properties:
        file_path: &name {type: string, minLength: 1}
    state: &state_with_paths
      <<: *state
      allOf: [{properties: {paths: {minItems: 1}}}]
  Edit: *file
  MultiEdit: *file
  Write: *file
  NotebookEdit:
    args:
      type: object
      required: [notebook_path]
      properties: {notebook_path: *name}
    state: *state_with_paths

  Glob: &search
    args:
      type: object
      required: [pattern]
      properties: {pattern: *text, path: *text}
    state: *state_with_paths
  Grep: *search

  Agent: &no_files {args: {type: object}, state: *state}
  Task: *no_files
  AskUserQuestion: *no_files
  BashOutput: *no_files
  EnterPlanMode: *no_files
  ExitPlanMode: *no_files
  KillShell: *no_files
  TaskCreate: *no_files
  TaskGet: *no_files
  TaskList: *no_files
  TaskOutput: *no_files
  TaskStop: *no_files
  TaskUpdate: *no_files
  TodoWrite: *no_files
  ToolSearch: *no_files
