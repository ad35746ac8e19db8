package vm

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/open-policy-agent/opa/v1/ast"
)

func textLength(i int) measure {
	return func(args arguments) float64 { return float64(len(args.text(i))) }
}

func concatSize(args arguments) (size float64) {
	elements, _ := termsOf(args.value(1))
	for _, element := range elements {
		text, _ := element.Value.(ast.String)
		size += float64(len(text))
	}
	return size + float64(len(args.text(0)))*float64(len(elements)-1)
}

func sprintfSize(args arguments) float64 {
	var total, longest float64
	elements, _ := termsOf(args.value(1))
	for _, element := range elements {
		size := writtenSize(element.Value, 0, 0)
		if number, ok := element.Value.(ast.Number); ok {
			size = writtenDigits(string(number))
		}
		total, longest = total+size, max(longest, size)
		if total > maxTextBytes {
			break
		}
	}
	return scanFormat(args.text(0)).outputSize(total, longest)
}

func replaceSize(args arguments) float64 {
	text, old := args.text(0), args.text(1)
	growth := len(args.text(2)) - len(old)
	if growth <= 0 {
		return 0
	}
	count := len(text) + 1
	if old != "" {
		count = strings.Count(text, old)
	}
	return float64(len(text)) + float64(count)*float64(growth)
}

// replaceLongText avoids the search table that OPA builds, which takes time in the square of the old string's length.
func replaceLongText(args arguments) (*ast.Term, error) {
	const long = 64
	if !args.areTexts(0, 1, 2) || len(args.text(1)) < long {
		return nil, nil
	}
	return ast.StringTerm(strings.ReplaceAll(args.text(0), args.text(1), args.text(2))), nil
}

// replacementPairs lists old and new strings in turn, in the order in which strings.replace_n tries them.
func replacementPairs(args arguments) (pairs []string) {
	if object, ok := args.value(0).(ast.Object); ok {
		object.Foreach(func(key, value *ast.Term) {
			old, _ := key.Value.(ast.String)
			replacement, _ := value.Value.(ast.String)
			pairs = append(pairs, string(old), string(replacement))
		})
	}
	return pairs
}

// replaceNSteps assumes that each byte of the text starts a near match of the longest old string that begins with it.
func replaceNSteps(args arguments) (total float64) {
	var longest [256]int
	pairs := replacementPairs(args)
	for i := 0; i < len(pairs); i += 2 {
		if old := pairs[i]; old != "" {
			longest[old[0]] = max(longest[old[0]], len(old))
		}
	}
	if len(pairs) == 2 {
		total = math.Pow(float64(len(pairs[0])), 2) / 2 // for the search table of a single string
	}
	for _, c := range []byte(args.text(1)) {
		total += float64(longest[c])
	}
	return total
}

func replaceNSize(args arguments) float64 {
	text, pairs, longest := args.text(1), replacementPairs(args), 0
	for i := 1; i < len(pairs); i += 2 {
		longest = max(longest, len(pairs[i]))
	}
	if most := float64(len(text)+1) * float64(longest+1); most <= maxTextBytes {
		return most
	}
	counter := &byteCounter{args: args}
	_, _ = strings.NewReplacer(pairs...).WriteString(counter, text) // The count tells whether it failed.
	return counter.size
}

// byteCounter is a writer that only counts, and fails once it is over textLimit or the evaluation is cancelled.
type byteCounter struct {
	args arguments
	size float64
}

func (c *byteCounter) Write(p []byte) (int, error) { return len(p), c.add(float64(len(p))) }

func (c *byteCounter) WriteString(s string) (int, error) { return len(s), c.add(float64(len(s))) }

func (c *byteCounter) add(size float64) error {
	c.size += size
	if c.args.cancelled() {
		c.size = math.Inf(1)
	}
	if c.size > maxTextBytes {
		return errCancelled
	}
	return nil
}

// searchSteps is for OPA's search by characters, which compares afresh wherever the first one matches.
func searchSteps(args arguments) float64 {
	const bytesPerStep = 8
	text, wanted := args.text(0), args.text(1)
	if len(wanted) > len(text) {
		return 0
	}
	_, first := utf8.DecodeRuneInString(wanted)
	starts := min(strings.Count(text, wanted[:first]), len(text)-len(wanted)+1)
	return float64(starts) * float64(len(wanted)) / bytesPerStep
}

// trimSteps is for a set of characters that is not all ASCII, which is searched for each character that is trimmed.
func trimSteps(args arguments) float64 {
	const bytesPerStep = 8
	if !strings.ContainsFunc(args.text(1), func(r rune) bool { return r >= utf8.RuneSelf }) {
		return 0
	}
	return float64(len(args.text(0))) * float64(len(args.text(1))) / bytesPerStep
}
