package facts

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Git is what a git command does.
type Git struct {
	// Dir is the folder that it works in, after any -C.
	Dir string `json:"dir"`
	// Repository is the .git that it finds from there, or a bare repository's folder, or empty.
	Repository string `json:"repository"`
	// Options are the global ones, other than -C.
	Options    []string `json:"options"`
	Subcommand string   `json:"subcommand"`
	Args       []string `json:"args"`
	// Hooks are, for a commit, the hooks that the repository has.
	Hooks []string `json:"hooks,omitempty"`
	// Push is absent if what a push would send cannot be known.
	Push *Push `json:"push,omitempty"`
}

var valuedGitOptions = []string{
	"-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--super-prefix", "--attr-source",
}

func parseGit(args []string, dir string) *Git {
	g := &Git{Dir: dir, Options: []string{}, Args: []string{}}
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		n := 1
		if len(args) > 1 && (args[0] == "-C" || slices.Contains(valuedGitOptions, args[0])) {
			n = 2
		}
		if n == 2 && args[0] == "-C" {
			g.Dir = resolve(g.Dir, args[1])
		} else {
			g.Options = append(g.Options, args[:n]...)
		}
		args = args[n:]
	}
	if len(args) > 0 {
		g.Subcommand, g.Args = args[0], args[1:]
	}
	g.Repository = findRepository(g.Dir)
	return g
}

func findRepository(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(joinRaw(dir, ".git")); err == nil {
			return joinRaw(dir, ".git")
		}
		if head, err := os.Lstat(joinRaw(dir, "HEAD")); err == nil && !head.IsDir() {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// maxGitCommands limits how many of a script's commits and pushes are looked up in git.
const maxGitCommands = 8

// describeGit adds the facts that only git has.
func (s *shell) describeGit(ctx context.Context) {
	asked := 0
	for _, command := range s.Commands {
		g := command.Git
		if g == nil || g.Subcommand != "push" && g.Subcommand != "commit" {
			continue
		}
		repo, err := s.open(ctx, g)
		asked++
		switch {
		case err != nil:
		case asked > maxGitCommands:
			err = errors.New("too many to follow")
		case g.Subcommand == "push":
			g.Push, err = repo.push(g.Args)
		default:
			g.Hooks, err = repo.hooks()
		}
		if err != nil {
			s.markUnresolved(fmt.Sprintf("git %s: %s", g.Subcommand, excerpt(err.Error())))
		}
	}
}

// repository answers questions with git's plumbing.
type repository struct {
	ctx       context.Context
	file, dir string
}

func (s *shell) open(ctx context.Context, g *Git) (repository, error) {
	for _, name := range s.Variables {
		if strings.HasPrefix(name, "GIT_") || slices.Contains([]string{"PATH", "HOME", "XDG_CONFIG_HOME"}, name) {
			return repository{}, fmt.Errorf("%s may change what it does", name)
		}
	}
	for _, option := range g.Options {
		if option != "--no-pager" && option != "-P" {
			return repository{}, fmt.Errorf("%s may change what it does", option)
		}
	}
	for _, folder := range filepath.SplitList(s.place.SearchPath) {
		if !filepath.IsAbs(folder) || within(s.Project, resolve("/", folder)) {
			continue
		}
		if file := (Place{SearchPath: folder}).lookPath("/", "git"); file != "" && !within(s.Project, file) {
			return repository{ctx: ctx, file: file, dir: g.Dir}, nil
		}
	}
	return repository{}, errors.New("no git is on PATH outside the project")
}

// git runs a plumbing command. It turns off the two features by which a repository's settings could make that
// start a program: the file system monitor, and a partial clone's fetch of a missing object.
func (r repository) git(args ...string) (string, error) {
	cmd := exec.CommandContext(r.ctx, r.file,
		append([]string{"--no-pager", "--no-replace-objects", "-c", "core.fsmonitor="}, args...)...)
	cmd.Dir, cmd.WaitDelay = r.dir, time.Second
	cmd.Env = append(os.Environ(), "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", "GIT_OPTIONAL_LOCKS=0",
		"PATH="+filepath.Dir(r.file)+":/usr/bin:/bin")
	out, err := cmd.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok && len(failure.Stderr) > 0 {
		return "", errors.New(strings.TrimSpace(string(failure.Stderr)))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

func (r repository) hooks() ([]string, error) {
	folder, err := r.git("rev-parse", "--git-path", "hooks")
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(joinRaw(r.dir, folder))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	var hooks []string
	for _, entry := range entries {
		if !strings.Contains(entry.Name(), ".") { // as in pre-commit.sample
			hooks = append(hooks, entry.Name())
		}
	}
	return hooks, nil
}
