package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxSearched bounds the texts that Fault parses several times.
const maxSearched = 1 << 20

var (
	errorPreamble = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	lineEnd       = regexp.MustCompile(`\r\n?|\n|$`)
)

// Fault gives the line of the parser's error in a UTF-8 text, and its cause with the way out.
//
// The parser's own line is often missing, or that of the enclosing block. So this finds the
// fewest lines that fail as the whole text does.
func Fault(text []byte, err error) (line int, cause string) {
	cause = errorPreamble.ReplaceAllString(err.Error(), "")
	if len(text) > maxSearched {
		if match := errorPreamble.FindStringSubmatch(err.Error()); match != nil {
			line, _ = strconv.Atoi(match[1])
		}
		return line, cause + ": " + advice("")
	}
	ends, whole := lineEnd.FindAllIndex(text, -1), failure(text)
	last := sort.Search(len(ends)-1, func(i int) bool { return failure(text[:ends[i][1]]) == whole })
	lineAt := func(i int) string {
		start := 0
		if i > 0 {
			start = ends[i-1][1]
		}
		return string(text[start:ends[i][0]])
	}
	// Such a key passes for text that goes on, so the parser stops only at the next line.
	if last > 0 && strings.Contains(lineAt(last-1), ":\u00a0") {
		last--
	}
	return last + 1, cause + ": " + advice(lineAt(last))
}

// failure gives the parser's error, or "". The blank line makes it name a block that starts the text.
func failure(text []byte) string {
	for decoder := yaml.NewDecoder(io.MultiReader(strings.NewReader("\n"), bytes.NewReader(text))); ; {
		if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return ""
		} else if err != nil {
			return err.Error()
		}
	}
}

// advice never quotes the line, which may hold a secret.
func advice(line string) string {
	switch {
	case strings.HasPrefix(line, "```"):
		return "remove the ``` lines, which are Markdown"
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "indent with spaces, not tabs"
	case strings.Contains(line, "\u00a0"):
		return "replace the non-breaking space with a plain one"
	case strings.ToValidUTF8(line, "") != line:
		return "save the file as UTF-8"
	default:
		return "check the indentation, quotes and brackets here, and that a space follows each key's colon"
	}
}
