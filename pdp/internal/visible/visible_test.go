package visible_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/visible"
)

func TestString_NamesWhatAScreenWouldObeyOrHide(t *testing.T) {
	for text, want := range map[string]string{
		"café 日本 مرحبا 👍 <b> \ufffd": "café 日本 مرحبا 👍 <b> \ufffd",
		"\x1b[2Jgone":                "<U+001B>[2Jgone",
		"\u009b2J\x7f\x00":           "<U+009B>2J<U+007F><U+0000>",
		"a\r\nb\tc\u2028":            `a\r\nb\tc<U+2028>`,
		"pay \u202e042":              "pay <U+202E>042",
		"a\u200bb\u2066\ufeff\u00ad": "a<U+200B>b<U+2066><U+FEFF><U+00AD>",
		"ok\U000e0041":               "ok<U+E0041>",
		"x\ufe0f\U000e0100":          "x<U+FE0F><U+E0100>",
		"\u3164\u2800\u00a0\u034f":   "<U+3164><U+2800><U+00A0><U+034F>",
		"broken\xff\x9b":             "broken<0xFF><0x9B>",
	} {
		assert.Equal(t, want, visible.String(text))
	}
}

func TestSegments_TellANameFromTextThatLooksLikeOne(t *testing.T) {
	assert.Equal(t,
		[]visible.Segment{{Text: "<U+202E>"}, {Text: "<U+202E>", Hidden: true}, {Text: "end"}},
		slices.Collect(visible.Segments("<U+202E>\u202eend")))
}

func TestJSON_EveryCharacter_KeepsItsValueAndIsVisible(t *testing.T) {
	var all strings.Builder
	for r := range unicode.MaxRune + 1 {
		all.WriteRune(r)
	}
	encoded, err := json.Marshal(all.String())
	require.NoError(t, err)

	shown := visible.JSON(string(encoded))

	var decoded string
	require.NoError(t, json.Unmarshal([]byte(shown), &decoded))
	assert.True(t, decoded == all.String(), "the value changed")
	assert.True(t, shown == visible.String(shown), "a hidden character is left")
}
