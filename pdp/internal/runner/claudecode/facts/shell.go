package facts

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Past these limits the rest of a script is unresolved.
const (
	maxScript = 128 << 10
	maxSteps  = 1000 // statements, arguments and folders listed
	maxDirs   = 8
)

// shell follows a script without running it.
type shell struct {
	*State
	place  Place
	source string
	steps  int
}

// exit holds the folders that the shell may be in after a statement, if it succeeded and if it failed. A failed cd
// stays where it was, so `cd a; b` may run b in either folder.
type exit struct{ ok, failed []string }

func either(dirs ...[]string) exit {
	all := union(dirs...)
	return exit{all, all}
}

func (e exit) any() []string { return union(e.ok, e.failed) }

func (e exit) or(other exit) exit {
	return exit{union(e.ok, other.ok), union(e.failed, other.failed)}
}

// ambiguous matches what shells and the parser may split differently: control characters, and a line
// that is continued within a word or near a here-document.
var ambiguous = regexp.MustCompile(`[\x00-\x08\x0b-\x1f]|[^ \t]\\\n|(?s:<<.*\\\n)`)

func (s *shell) script(source string, dirs []string) exit {
	s.steps += len(source) / (maxScript / 100)
	if len(source) > maxScript {
		s.markUnresolved("the script is too long to follow")
		return either(dirs)
	}
	if ambiguous.MatchString(source) {
		s.markUnresolved("a control character or a continued line, which shells read differently")
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(source), "")
	if err != nil {
		s.markUnresolved("not valid shell: " + excerpt(err.Error()))
		return either(dirs)
	}
	for node := range syntax.Preorder(file) {
		if comment, ok := node.(*syntax.Comment); ok && strings.HasSuffix(strings.TrimSpace(comment.Text), `\`) {
			s.markUnresolved("a comment that ends in a backslash, which shells read differently")
		}
	}
	outer := s.source
	s.source = source
	defer func() { s.source = outer }()
	return s.list(file.Stmts, dirs)
}

// step counts one unit of work, and reports whether it is within maxSteps.
func (s *shell) step() bool {
	s.steps++
	if s.steps > maxSteps {
		s.markUnresolved("the script is too long to follow")
	}
	return s.steps <= maxSteps
}

func (s *shell) list(statements []*syntax.Stmt, dirs []string) exit {
	end := either(dirs)
	for _, statement := range statements {
		end = s.statement(statement, end.any())
	}
	return end
}

func (s *shell) statement(statement *syntax.Stmt, dirs []string) exit {
	if len(dirs) > maxDirs {
		s.markUnresolved("too many changes of folder to follow")
		dirs = dirs[:maxDirs]
	}
	if statement == nil || !s.step() {
		return either(dirs)
	}
	for _, dir := range dirs {
		for _, redirect := range statement.Redirs {
			s.redirect(redirect, dir)
		}
	}
	end := s.compound(statement.Cmd, dirs)
	switch {
	case statement.Background || statement.Coprocess || statement.Disown:
		return either(dirs)
	case statement.Negated:
		return exit{end.failed, end.ok}
	default:
		return end
	}
}

func (s *shell) compound(command syntax.Command, dirs []string) exit {
	switch c := command.(type) {
	case nil:
		return either(dirs)
	case *syntax.CallExpr:
		var end exit
		for _, dir := range dirs {
			end = end.or(s.simple(c, dir))
		}
		return end
	case *syntax.BinaryCmd:
		first := s.statement(c.X, dirs)
		switch c.Op {
		case syntax.AndStmt:
			return s.statement(c.Y, first.ok).or(exit{failed: first.failed})
		case syntax.OrStmt:
			return s.statement(c.Y, first.failed).or(exit{ok: first.ok})
		default: // zsh runs the end of a pipe in the shell itself, and bash does not
			return either(dirs, s.statement(c.Y, dirs).any())
		}
	case *syntax.Subshell:
		s.list(c.Stmts, dirs)
		return either(dirs)
	case *syntax.Block:
		return s.list(c.Stmts, dirs)
	case *syntax.TimeClause:
		return either(dirs, s.statement(c.Stmt, dirs).any())
	case *syntax.IfClause:
		condition := s.list(c.Cond, dirs)
		end := s.list(c.Then, condition.ok)
		if c.Else == nil {
			return end.or(either(condition.failed))
		}
		return end.or(s.compound(c.Else, condition.failed))
	default: // loops, functions, declarations, arithmetic
		return either(s.unknown(c, dirs))
	}
}

// unknown marks a node as unresolved, and still lists the commands and assignments in it.
func (s *shell) unknown(node syntax.Node, dirs []string) []string {
	s.markUnresolved(excerpt(s.text(node)))
	syntax.Walk(node, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Stmt:
			dirs = union(dirs, s.statement(n, dirs).any())
			return false
		case *syntax.Assign:
			if n.Name != nil {
				s.assign(n.Name.Value)
			}
		}
		return true
	})
	return dirs
}

func (s *shell) assign(name string) {
	if s.step() {
		s.Variables = union(s.Variables, []string{name})
	}
}

func (s *shell) simple(call *syntax.CallExpr, dir string) exit {
	for _, assignment := range call.Assigns {
		if assignment.Index != nil || assignment.Array != nil {
			s.unknown(assignment, []string{dir})
			continue
		}
		s.assign(assignment.Name.Value)
		s.known(assignment.Value, dir)
	}
	var words []string
	for _, word := range call.Args {
		words = append(words, s.fields(word, dir)...)
	}
	return s.command(words, dir)
}

var descriptor = regexp.MustCompile(`^(\d+|-)$`)

func (s *shell) redirect(r *syntax.Redirect, dir string) {
	if r.N != nil && !descriptor.MatchString(r.N.Value) {
		s.assign(strings.Trim(r.N.Value, "{}"))
	}
	files := &s.Writes
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		s.known(r.Hdoc, dir)
		return
	case syntax.WordHdoc:
		s.known(r.Word, dir)
		return
	case syntax.DplIn, syntax.DplOut:
		if descriptor.MatchString(r.Word.Lit()) {
			return
		}
	case syntax.RdrIn:
		files = &s.Reads
	}
	names := s.fields(r.Word, dir)
	if len(names) != 1 || strings.HasPrefix(names[0], "!") { // >! is an operator in zsh
		s.markUnresolved(excerpt(s.text(r.Word)))
	}
	for _, name := range names {
		*files = union(*files, s.place.locate(resolve("/", dir), name))
	}
}

func (s *shell) text(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(s.source))
	return s.source[min(int(node.Pos().Offset()), end):end]
}

func excerpt(text string) string {
	const most = 80
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
