// Package facts works out what a coding agent's tool call would touch: the files, the programs and
// the commits. It judges none of them, and runs nothing that the project or the model controls.
package facts

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// Place is where an agent works. Its paths are absolute.
type Place struct {
	Project string
	// Dir is the working folder.
	Dir  string
	Home string
	// SearchPath and CDPath are the values of PATH and CDPATH.
	SearchPath, CDPath string
	// Secrets are Assent's data and the hook's credentials. Settings are the files that keep the hook running.
	Secrets, Settings []string
}

// State is a call's state. Its paths are resolved, and no list is null.
type State struct {
	Project  string   `json:"project"`
	Dir      string   `json:"dir"`
	Secrets  []string `json:"secrets"`
	Settings []string `json:"settings"`
	// Paths are what a file tool acts on.
	Paths []string `json:"paths"`
	// Commands has an entry for each folder that a command may run in.
	Commands []Command `json:"commands"`
	// Reads and Writes are the files of redirections.
	Reads  []string `json:"reads"`
	Writes []string `json:"writes"`
	// Variables are the names that the script assigns.
	Variables []string `json:"variables"`
	// Globs says that some arguments depend on which files exist.
	Globs bool `json:"globs"`
	// Unresolved says what could not be known. Unless it is empty, the other facts may be incomplete.
	Unresolved []string `json:"unresolved"`
}

// Of gives the state of a call to one of Claude Code's tools.
func Of(ctx context.Context, place Place, tool string, input map[string]any) *State {
	s := &State{
		Project: resolve("/", place.Project), Dir: resolve("/", place.Dir),
		Secrets: place.locateAll(place.Secrets), Settings: place.locateAll(place.Settings),
		Paths: []string{}, Commands: []Command{}, Reads: []string{}, Writes: []string{}, Variables: []string{},
		Unresolved: []string{},
	}
	for _, key := range []string{"file_path", "notebook_path", "path"} {
		if name, ok := input[key].(string); ok {
			s.Paths = union(s.Paths, place.locate(s.Dir, name), place.locate(s.Dir, strings.TrimSpace(name)))
		}
	}
	if (tool == "Grep" || tool == "Glob") && len(s.Paths) == 0 {
		s.Paths = []string{s.Dir}
	}
	if pattern, ok := input["pattern"].(string); ok && tool == "Glob" {
		s.narrowTo(place, pattern)
	}
	if script, ok := input["command"].(string); ok && tool == "Bash" {
		shell := &shell{State: s, place: place}
		shell.script(script, union([]string{s.Dir, place.Dir}))
		shell.describeGit(ctx)
	}
	return s
}

// narrowTo moves a search's roots to the folder that its pattern starts with.
func (s *State) narrowTo(place Place, pattern string) {
	start, rest := pattern, ""
	if wild := strings.IndexAny(pattern, `*?[{(\`); wild >= 0 {
		start, _ = filepath.Split(pattern[:wild])
		rest = pattern[len(start):]
	}
	escapes := []string{"..", "{/", ",/", "{~", ",~", `\`}
	if slices.ContainsFunc(escapes, func(escape string) bool { return strings.Contains(rest, escape) }) {
		s.markUnresolved("the pattern may lead to another folder")
	}
	roots := s.Paths
	s.Paths = nil
	for _, root := range roots {
		s.Paths = union(s.Paths, place.locate(root, start))
	}
}

// maxUnresolved keeps the card short. One entry is enough to show that the facts are incomplete.
const maxUnresolved = 10

func (s *State) markUnresolved(what string) {
	if len(s.Unresolved) < maxUnresolved {
		s.Unresolved = union(s.Unresolved, []string{what})
	}
}

// union gives a sorted list without repeats, so that equal facts compare equal.
func union(lists ...[]string) []string {
	all := append([]string{}, slices.Concat(lists...)...)
	slices.Sort(all)
	return slices.Compact(all)
}
