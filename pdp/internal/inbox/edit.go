package inbox

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/present"
	"github.com/assent-pdp/assent/pdp/internal/visible"
)

// edit is the form's control for one editable field.
type edit struct {
	name string
	path call.Path
	// options are JSON, the proposed value first. Nil means that any value may be typed.
	options []string
	// plain says that the control holds a string itself, and not JSON.
	plain bool
	// proposed and entered are the control's first and current content. With options, they are indexes.
	proposed, entered string
}

func editsOf(fields []present.Editable) []edit {
	edits := make([]edit, len(fields))
	for i, field := range fields {
		e := edit{name: "edit-" + strconv.Itoa(i), path: field.Path, options: field.OptionsJSON}
		text, isString := field.Proposed.(string)
		switch {
		case e.options != nil:
			e.proposed = "0"
		case isString && fitsTextBox(text):
			e.plain, e.proposed = true, text
		default:
			e.proposed = visible.JSON(call.CanonicalOrEmpty(field.Proposed))
		}
		e.entered = e.proposed
		edits[i] = e
	}
	return edits
}

// fitsTextBox is false for text with an invisible character, which only JSON's escapes can show.
func fitsTextBox(text string) bool {
	oneLine := strings.ReplaceAll(text, "\n", " ")
	return visible.String(oneLine) == oneLine
}

func (e *edit) read(form url.Values) {
	if form.Has(e.name) {
		e.entered = normaliseNewlines(form.Get(e.name))
	}
}

// label needs no escaping, because a path is always printable ASCII.
func (e edit) label() string { return strings.TrimPrefix(e.path.String(), "args.") }

func (e edit) rows() string {
	return strconv.Itoa(min(8, 1+strings.Count(e.entered, "\n")+len(e.entered)/60))
}

func (e edit) value() (any, error) {
	switch {
	case e.plain:
		return e.entered, nil
	case e.options != nil:
		i, err := strconv.Atoi(e.entered)
		if err != nil || i < 0 || i >= len(e.options) {
			return nil, badAnswer(fmt.Sprintf("That choice of %s was not offered.", e.label()))
		}
		return present.Decode(e.options[i]), nil
	}
	value, err := call.ParseJSON(e.entered, call.Limits{Bytes: maxFormBytes, Depth: call.DefaultLimits.Depth})
	if err != nil {
		return nil, badAnswer(fmt.Sprintf(
			`The value of %s must be JSON, such as 240.5, true or "text" in quotes: %v`, e.label(), err))
	}
	return value, nil
}

// editedArgs gives all of the args with the edits made, or "" if there are none.
func editedArgs(argsJSON string, edits []edit) (string, error) {
	root, changed := call.Object{"args": present.Decode(argsJSON)}, false
	for _, e := range edits {
		if e.entered == e.proposed {
			continue
		}
		value, err := e.value()
		if err != nil {
			return "", err
		}
		if !e.path.Set(root, value) {
			return "", badAnswer(fmt.Sprintf("These arguments have no place for %s.", e.label()))
		}
		changed = true
	}
	if !changed {
		return "", nil
	}
	return call.Canonical(root["args"]), nil
}
