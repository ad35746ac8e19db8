package facts

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

var (
	// home matches the one variable whose value is known, unless zsh would take what follows as part of it.
	home = regexp.MustCompile(`^\$(\{HOME\}|HOME([/"\s;]|$))`)
	// otherHome matches ~name, ~+ and ~-.
	otherHome = regexp.MustCompile(`(^|[{,])~[^/]`)
	// ambiguousGlob matches patterns whose matches depend on the shell, or on how it follows links.
	ambiguousGlob = regexp.MustCompile(`\*\*|\.\.|(^|[/{,])\.[*?[]|\[`)
)

// fields gives the arguments that a word becomes. One that cannot be known stays as it was written.
func (s *shell) fields(word *syntax.Word, dir string) []string {
	text := s.text(word)
	if !s.known(word, dir) {
		if !s.step() {
			return nil
		}
		return []string{text}
	}
	if first, ok := word.Parts[0].(*syntax.Lit); ok && otherHome.MatchString(first.Value) {
		s.markUnresolved(excerpt(text))
	}
	config := &expand.Config{
		Env: expand.ListEnviron("HOME="+s.place.Home, "PWD="+resolve("/", dir)),
		CmdSubst: func(out io.Writer, substitution *syntax.CmdSubst) error {
			body, _ := quotedText(substitution)
			_, err := io.WriteString(out, body)
			return err
		},
		ReadDir2: func(path string) ([]fs.DirEntry, error) {
			s.Globs = true
			if ambiguousGlob.MatchString(strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(text)) {
				s.markUnresolved(excerpt(text))
			}
			if !s.step() {
				return nil, errors.New("too many folders")
			}
			return os.ReadDir(path)
		},
	}
	var fields []string
	for field, err := range expand.FieldsSeq(config, word) {
		if err != nil || !s.step() {
			s.markUnresolved(excerpt(text))
			break
		}
		fields = append(fields, field)
	}
	return fields
}

// known reports whether a word's value can be found without running anything. If not, it marks the word
// unresolved.
func (s *shell) known(word *syntax.Word, dir string) bool {
	return word == nil || s.knownParts(word.Parts, false, dir)
}

func (s *shell) knownParts(parts []syntax.WordPart, quoted bool, dir string) bool {
	all := true
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			continue
		case *syntax.SglQuoted:
			if !p.Dollar {
				continue
			}
		case *syntax.DblQuoted:
			if !p.Dollar {
				all = s.knownParts(p.Parts, true, dir) && all
				continue
			}
		case *syntax.ParamExp:
			if home.MatchString(s.source[min(int(p.Pos().Offset()), len(s.source)):]) {
				continue
			}
		case *syntax.CmdSubst:
			if _, ok := quotedText(p); ok && quoted {
				s.list(p.Stmts, []string{dir})
				continue
			}
		}
		s.unknown(part, []string{dir})
		all = false
	}
	return all
}

// quotedText gives the value of $(cat <<'END' … END), which is how agents write a commit's message.
func quotedText(substitution *syntax.CmdSubst) (string, bool) {
	if len(substitution.Stmts) != 1 || substitution.Backquotes || len(substitution.Stmts[0].Redirs) != 1 {
		return "", false
	}
	call, ok := substitution.Stmts[0].Cmd.(*syntax.CallExpr)
	document := substitution.Stmts[0].Redirs[0]
	if !ok || len(call.Args) != 1 || call.Args[0].Lit() != "cat" || document.Op != syntax.Hdoc || document.N != nil ||
		document.Hdoc == nil {
		return "", false
	}
	end, ok := document.Word.Parts[0].(*syntax.SglQuoted)
	body := document.Hdoc.Lit()
	// Bash may end the document at a line that merely starts with its delimiter.
	return body, ok && !end.Dollar && len(document.Word.Parts) == 1 && !strings.Contains("\n"+body, "\n"+end.Value)
}
