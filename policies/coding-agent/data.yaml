# A setting that is misspelt or missing keeps the policy from loading: data_schema/data.yaml says what each may be.

# Absolute folders, without links in them, that count as part of the project.
also_readable: []
also_writable: []

# Claude Code's tools, by what they do with files. Any other needs review.
tools:
  Read: reads
  Glob: searches
  Grep: searches
  Edit: writes
  MultiEdit: writes
  NotebookEdit: writes
  Write: writes
  Bash: runs
  # A subagent's own calls pass through the hook.
  Agent: nothing
  Task: nothing
  AskUserQuestion: nothing
  BashOutput: nothing
  EnterPlanMode: nothing
  ExitPlanMode: nothing
  KillShell: nothing
  TaskCreate: nothing
  TaskGet: nothing
  TaskList: nothing
  TaskOutput: nothing
  TaskStop: nothing
  TaskUpdate: nothing
  TodoWrite: nothing
  ToolSearch: nothing

# Files and folders, in lower case, whose content can start programs. Most lie in a home folder, which may be the project.
tooling: [
  .git, .gitconfig, .config/git, .claude, .claude.json, .mcp.json, .ssh,
  .profile, .bashrc, .bash_profile, .bash_login, .bash_aliases, .zshenv, .zprofile, .zshrc, .zlogin,
]

# Variables that a command may set.
harmless_variables: [LANG, LC_ALL, NO_COLOR, TZ]

# Programs that may run without review. Each pattern must match a whole argument.
#   does      what it does with the files that its arguments name: nothing, reads, searches (reads all
#             that is under them) or writes; or wraps, if it only runs another command
#   options   the arguments that start with a dash; by default there may be none
#   operands  the other arguments; by default any
#   starts    the first arguments, in order
programs:
  "[": &test {does: reads, options: "-[defLnrswxz]|-(eq|ne|lt|le|gt|ge)"}
  basename: {does: nothing}
  cat: {does: reads, options: "-[AbensTv]*"}
  cd: {does: reads}
  cut: {does: reads, options: "-s|-[bcf][0-9,-]*|-d.?"}
  date: {does: nothing, options: "-u", operands: '\+.*'}
  dirname: {does: nothing}
  du: {does: reads, options: "-[achks]+"}
  echo: {does: nothing, options: "(?s)-.*"}
  "false": {does: nothing}
  find:
    does: reads
    options: "-(i?name|i?path|type|maxdepth|mindepth|not|o|or|a|and|prune|print0?|empty|size|newer|mtime|mmin|[0-9]+)"
  grep: {does: searches, options: "-[EFHILPabcehilnoqrsvwx]*[ABCm]?[0-9]*|--|--(include|exclude|exclude-dir|color)=.*"}
  head: &head {does: reads, options: "-[cn]?[0-9]*"}
  ls: {does: reads, options: "-[1AFRSadhlrt]+"}
  mkdir: {does: writes, options: "-p"}
  # With any other format, a shell's printf can set a variable.
  printf: {does: nothing, starts: ["([^%]|%s|%%)*"]}
  pwd: {does: nothing, options: "-P"}
  rg:
    does: searches
    options: "-[FHNPSUceilnoqsvwx]*[ABCm]?[0-9]*|-[gtT]|--|--(files|hidden|no-heading|line-number|count|(glob|type|color)(=.*)?)"
  rm: {does: writes, options: "-f"}
  sed: {does: reads, options: "-n", starts: ["-n", '[0-9]+(,([0-9]+|\$))?p']}
  sleep: {does: nothing}
  sort: {does: reads, options: "-[Vbfhnru]+|-k[0-9,nr]*|-t.?"}
  stat: {does: reads}
  tail: *head
  tee: {does: writes, options: "-a"}
  test: *test
  touch: {does: writes}
  tr: {does: nothing, options: "-[cds]+"}
  "true": {does: nothing}
  uname: {does: nothing, options: "-[amrs]+"}
  # Its second operand would be a file to write.
  uniq: {does: nothing, options: "-[cdiu]+", operands: ""}
  wc: {does: reads, options: "-[clmw]+"}
  which: {does: nothing, options: "-a"}
  whoami: {does: nothing}

  # Scripts are read as bash reads them, which is not always as sh does.
  bash: {does: wraps, options: "-[eu]*c", operands: ""}
  command: {does: wraps}
  env: {does: wraps}
  eval: {does: wraps}
  nice: {does: wraps, options: "-n"}
  timeout: {does: wraps}

# Git's subcommands, described in the same way. One that `records` changes the index or a branch.
git:
  add: {does: searches, records: true, options: "-[Auv]+|--|--all|--update"}
  blame: {does: reads, options: "-L[0-9,+]*|-w|--"}
  branch: {does: nothing, options: "-[arv]+|--(all|list|remotes|show-current)", operands: ""}
  commit: {does: nothing, records: true, options: "-[aqs]*m?|--(all|quiet|signoff|allow-empty)|(?s)--message=.*"}
  diff: {does: searches, options: "-[pw]|-U[0-9]+|--|--(cached|staged|stat|shortstat|numstat|name-only|name-status|check|no-color)"}
  log: &log
    does: reads
    options: "-[ps]|-n?[0-9]*|--|--(oneline|graph|all|decorate|follow|reverse|no-merges|stat|name-only|name-status|no-color|(format|pretty|since|until|author|grep|max-count)=.*)"
  ls-files: {does: reads, options: "-[cdmo]+|--|--(others|modified|exclude-standard)"}
  rev-parse: {does: reads, options: "--(abbrev-ref|short|show-toplevel|verify)"}
  show: *log
  status: {does: reads, options: "-[bs]+|-u(no|all)?|--|--(short|branch|porcelain)"}
