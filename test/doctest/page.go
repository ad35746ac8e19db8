package doctest

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
)

// step is a shell command, with what the page says that it prints.
type step struct {
	line    int
	command string
	output  []string
}

var (
	fencedBlock = regexp.MustCompile("(?ms)^```([^\n]*)\n(.*?)^```$")
	blockTitle  = regexp.MustCompile(` title="([^"]+)"`)
)

func parse(page string) (steps []step, err error) {
	hasCommands := false
	for _, at := range fencedBlock.FindAllStringSubmatchIndex(page, -1) {
		line, marks, body := 1+strings.Count(page[:at[0]], "\n"), page[at[2]:at[3]], page[at[4]:at[5]]
		if title := blockTitle.FindStringSubmatch(marks); title != nil {
			steps = append(steps, step{
				line: line,
				command: fmt.Sprintf("mkdir -p %s && printf %%s %s > %s", quote(path.Dir(title[1])), quote(body),
					quote(title[1])),
			})
		} else if marks == "console" {
			if !strings.HasPrefix(body, "$ ") {
				return nil, fmt.Errorf("%d: a console block must start with `$ `", line)
			}
			steps, hasCommands = append(steps, commands(line, body)...), true
		}
	}
	if !hasCommands {
		return nil, errors.New("1: the page has no console block, so nothing would be tested")
	}
	return steps, nil
}

func commands(line int, block string) (steps []step) {
	var last *step
	for text := range strings.Lines(block) {
		line, text = line+1, strings.TrimSuffix(text, "\n")
		command, isCommand := strings.CutPrefix(text, "$ ")
		switch {
		case isCommand:
			steps = append(steps, step{line: line, command: command})
			last = &steps[len(steps)-1]
		case strings.HasSuffix(last.command, `\`):
			last.command += "\n" + text
		default:
			last.output = append(last.output, text)
		}
	}
	return steps
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// shows reports whether the page shows what was printed, ignoring spaces at the ends of lines.
func (s step) shows(printed string) bool {
	var pattern strings.Builder
	for _, line := range s.output {
		if strings.TrimSpace(line) == "…" {
			pattern.WriteString(`(.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*") + ` *\n`)
		}
	}
	if printed != "" && !strings.HasSuffix(printed, "\n") {
		printed += "\n"
	}
	return regexp.MustCompile(`^` + pattern.String() + `$`).MatchString(printed)
}
