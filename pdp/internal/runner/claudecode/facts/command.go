package facts

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Command is one program that a script runs.
type Command struct {
	// Program is the name as written, or the bare name if the path given is the one on PATH.
	Program string `json:"program"`
	// File is where the program is. It is empty if none is found, as for most of a shell's own commands.
	File string   `json:"file"`
	Dir  string   `json:"dir"`
	Args []string `json:"args"`
	// Paths are what the arguments would name if each were a file. A search's pattern is left out.
	Paths []string `json:"paths"`
	// Wraps says that it runs the commands that follow it in the list, and that Args are only its own.
	Wraps bool `json:"wraps"`
	Git   *Git `json:"git,omitempty"`
}

// wrapper says where, in a program's arguments, the command that it runs begins.
type wrapper struct {
	// flags take no value, and valued take the next argument.
	flags, valued string
	operands      int
	assigns       bool
}

var wrappers = map[string]wrapper{
	"builtin": {},
	"command": {},
	"doas":    {flags: "-n", valued: "-u"},
	"env":     {valued: "-u", assigns: true},
	"exec":    {},
	"nice":    {valued: "-n"},
	"nohup":   {},
	"setsid":  {flags: "-f -w"},
	"stdbuf":  {flags: "-oL -eL -o0 -e0", valued: "-i -o -e"},
	"sudo":    {flags: "-E -H -n", valued: "-u -g", assigns: true},
	"time":    {flags: "-p"},
	"timeout": {flags: "--foreground --preserve-status", valued: "-k -s", operands: 1},
	"xargs":   {flags: "-0 -r -t", valued: "-I -n -P -L -d"},
}

var shells = []string{"sh", "bash", "dash", "ksh", "zsh"}

func (s *shell) command(words []string, dir string) exit {
	stay := either([]string{dir})
	if len(words) == 0 || !s.step() {
		return stay
	}
	program, args := words[0], words[1:]
	name := filepath.Base(program)
	if w, ok := wrappers[name]; ok {
		own := s.ownArgs(name, w, args)
		s.record(program, args[:own], dir, own < len(args))
		return either(stay.ok, s.command(args[own:], dir).any())
	}
	if i := slices.IndexFunc(args, isDashC); slices.Contains(shells, name) && i >= 0 && i+1 < len(args) {
		s.record(program, slices.Delete(slices.Clone(args), i+1, i+2), dir, true)
		s.script(args[i+1], stay.ok)
		return stay
	}
	if program == "eval" {
		s.record(program, nil, dir, true)
		return s.script(strings.Join(args, " "), stay.ok)
	}
	s.record(program, args, dir, false)
	switch program {
	case "cd", "pushd":
		return exit{ok: s.changeDir(args, dir), failed: stay.failed}
	case "popd", "source", ".", "alias", "trap":
		s.markUnresolved("what " + program + " does to the shell")
	}
	return stay
}

func isDashC(arg string) bool {
	return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.Contains(arg, "c")
}

// ownArgs counts the arguments that are a wrapper's own.
func (s *shell) ownArgs(name string, w wrapper, args []string) int {
	if name == "xargs" {
		s.markUnresolved("the arguments that xargs adds")
	}
	i := 0
	for i < len(args) && strings.HasPrefix(args[i], "-") {
		option := args[i]
		i++
		if option == "--" {
			break
		}
		if slices.Contains(strings.Fields(w.valued), option) {
			i++
		} else if !slices.Contains(strings.Fields(w.flags), option) {
			s.markUnresolved(excerpt(name + " " + option))
		}
	}
	for ; w.assigns && i < len(args) && strings.Contains(args[i], "="); i++ {
		variable, _, _ := strings.Cut(args[i], "=")
		s.assign(variable)
	}
	return min(i+w.operands, len(args))
}

// changeDir returns the folders that cd may lead to. Shells clean "link/.." away, unless configured not to.
func (s *shell) changeDir(args []string, dir string) []string {
	if len(args) != 1 || args[0] == "" || strings.ContainsAny(args[0][:1], "-+") {
		s.markUnresolved(excerpt(strings.Join(append([]string{"cd"}, args...), " ")))
		return []string{dir}
	}
	if first, _, _ := strings.Cut(args[0], "/"); s.place.CDPath != "" && first != "" && first != "." && first != ".." {
		s.markUnresolved("where cd leads, as CDPATH is set")
	}
	tidy, physical := filepath.Clean(joinRaw(dir, args[0])), resolve(dir, args[0])
	return union([]string{tidy, physical})
}

// plainSearchOption matches the options that leave a search's first operand as its pattern. With -e, -f or
// --files, that operand is a file.
var plainSearchOption = regexp.MustCompile(
	`^(-[A-Za-dg-z0-9]+|--(hidden|no-heading|line-number|count|(include|exclude|exclude-dir|color|glob|type)=.*))$`,
)

// withoutPattern drops a search's pattern when it is certain which argument that is, so that "// TODO" is not
// taken for a path.
func withoutPattern(args []string) []string {
	isOperand := func(arg string) bool { return !strings.HasPrefix(arg, "-") }
	first := slices.IndexFunc(args, isOperand)
	isOtherOption := func(arg string) bool { return !isOperand(arg) && !plainSearchOption.MatchString(arg) }
	if first < 0 || slices.ContainsFunc(args, isOtherOption) {
		return args
	}
	return slices.Concat(args[:first], args[first+1:])
}

func (s *shell) record(program string, args []string, dir string, wraps bool) {
	dir = resolve("/", dir)
	c := Command{
		Program: program, File: s.place.lookPath(dir, program), Dir: dir, Args: append([]string{}, args...),
		Wraps: wraps,
	}
	name := filepath.Base(program)
	if name != program && c.File == s.place.lookPath(dir, name) &&
		filepath.Base(c.File) == name {
		c.Program = name
	}
	if name == "git" {
		c.Git = parseGit(c.Args, dir)
		dir, args = c.Git.Dir, slices.Concat(c.Git.Options, c.Git.Args)
	}
	if c.Program == "grep" || c.Program == "rg" {
		args = withoutPattern(args)
	}
	var paths []string
	for _, arg := range args {
		paths = append(paths, s.place.locate(dir, arg)...)
		if _, value, ok := strings.Cut(arg, "="); ok {
			paths = append(paths, s.place.locate(dir, value)...)
		}
	}
	c.Paths = union(paths)
	// Two spellings of the same folder would record the same command twice.
	if n := len(s.Commands); n == 0 || s.Commands[n-1].Dir != c.Dir || s.Commands[n-1].Program != c.Program || wraps ||
		!slices.Equal(s.Commands[n-1].Args, c.Args) {
		s.Commands = append(s.Commands, c)
	}
}
