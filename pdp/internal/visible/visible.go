// Package visible makes text safe to show to a person who must judge it. A character that a screen
// would act on or leave blank (a terminal escape, a bidirectional override, a zero-width or tag
// character, a variation selector) is replaced by its name, such as <U+202E>.
package visible

import (
	"fmt"
	"iter"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Segment is a run of plain text, or the name of one hidden character.
type Segment struct {
	Text string
	// Hidden says that Text is a name, which a page should set apart from the text around it.
	Hidden bool
}

// Segments splits text at its hidden characters. A line break is one of them, so that text cannot
// imitate the next line of a card: to keep lines, split them first.
func Segments(text string) iter.Seq[Segment] {
	return func(yield func(Segment) bool) {
		start := 0
		for i := 0; i < len(text); {
			r, size := utf8.DecodeRuneInString(text[i:])
			if broken := r == utf8.RuneError && size == 1; broken || hidden(r) {
				if start < i && !yield(Segment{Text: text[start:i]}) {
					return
				}
				if !yield(Segment{Text: name(r, text[i]), Hidden: true}) {
					return
				}
				start = i + size
			}
			i += size
		}
		if start < len(text) {
			yield(Segment{Text: text[start:]})
		}
	}
}

// String gives text on one line, with each hidden character named.
func String(text string) string {
	var b strings.Builder
	for segment := range Segments(text) {
		b.WriteString(segment.Text)
	}
	return b.String()
}

// JSON gives valid JSON with its hidden characters as \u escapes. Its value is unchanged.
func JSON(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r < ' ' || !hidden(r) { // in JSON a raw control character can only be layout
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

func hidden(r rune) bool {
	const blankBraille, nullNotehead = 0x2800, 0x1D159 // printable, but drawn as blanks
	if r < utf8.RuneSelf {
		return r < ' ' || r == unicode.MaxASCII
	}
	return !unicode.IsPrint(r) || r == blankBraille || r == nullNotehead ||
		unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func name(r rune, firstByte byte) string {
	switch r {
	case '\n':
		return `\n`
	case '\r':
		return `\r`
	case '\t':
		return `\t`
	case utf8.RuneError:
		return fmt.Sprintf("<0x%02X>", firstByte)
	default:
		return fmt.Sprintf("<%U>", r)
	}
}
