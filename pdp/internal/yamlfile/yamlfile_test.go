package yamlfile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/yamlfile"
)

func groupsIn(text string) (groups []string, _ error) {
	const f = yamlfile.File("a.yaml")
	document, err := f.Parse([]byte(text))
	if document == nil {
		return nil, err
	}
	m, err := f.Members(document.Content[0], "all", "groups")
	if err != nil {
		return nil, err
	}
	items, err := f.List(m, "groups")
	for _, item := range items {
		groups = append(groups, item.Value)
	}
	return groups, err
}

func TestList_FileAsPeopleSaveIt_GivesTheTextAsTyped(t *testing.T) {
	for _, text := range []string{
		"groups: [NO, 007]", "\uFEFFgroups:\r\n- NO\r\n- 007\r\n", "---\nall: &a [NO, 007]\ngroups: *a\n---\n",
	} {
		groups, err := groupsIn(text)
		require.NoError(t, err, text)
		assert.Equal(t, []string{"NO", "007"}, groups, text)
	}
}

func TestParse_NotYAML_NamesTheLineAndTheWayOut(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\nall:\n```":                  "line 1: .*Markdown",
		"all:\n- id:\u00a0a\n  roles: [b]\n":  "line 2: .*non-breaking",
		"all: a: b":                           "line 1: .*colon",
		"all: 'a\nb: 1\nc: 2\n":               "line 1: .*quotes",
		"all:\n  a: 1\n\tb: 2\n":              "line 3: .*not tabs",
		"all:\r\n  a: 1\r\n  b: 2\r\n c: 3":   "line 4: .*indentation",
		"all:\r  - a\r  - b\r  c: 3\rd: 4\r":  "line 4: .*indentation",
		"all:\n  a: 1\n  b:\u00a02\n  c: 3\n": "line 3: .*non-breaking",
		"a: 1\nb: caf\xe9 x\nc: 3":            "line 2: .*save the file as UTF-8",
		"a: 1\nb: *nope\nc: 3":                "line 2: unknown anchor",
		"a: 1\nb: [x, y\nc: 3":                "line 2: .*brackets",
		"\xff\xfea\x00:\x00\n\x00\t\x00b\x00": "line 2: .*not tabs",
	} {
		_, err := groupsIn(text)
		assert.Regexp(t, "^a.yaml: yaml: "+want, err, "%q", text)
	}
}

func TestMembers_Mistake_NamesItsLineAndQuotesNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		"all:\ngroup: [a]":           `a.yaml:2: unknown key "group"`,
		"all:\nall:":                 `a.yaml:2: duplicate key "all"`,
		"all:\n---\nall:":            "a.yaml:2: a second YAML document",
		"groups: a":                  "a.yaml:1: groups must be a list",
		"groups: [[a]]":              "a.yaml:1: groups must be a list",
		"[a]":                        `a.yaml:1: expected "key: value"`,
		"all:\n\tgroups:":            "indent with spaces",
		"{all: a, groups:sk_hidden}": "a.yaml:1: unknown key:",
	} {
		_, err := groupsIn(text)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hidden")
	}
}
