package inbox

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/call"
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
	// proposed and entered are what the control holds at first, and now. For options, an index.
	proposed, entered string
}

func editsOf(r *assentv1.Review) []edit {
	if len(r.GetEditable()) == 0 {
		return nil
	}
	root := call.Object{"args": valueOf(r.GetCall().GetArgsJson())}
	options, free := map[string][]string{}, map[string]bool{}
	for _, offer := range r.GetEditable() { // several may name one field
		options[offer.GetField()] = append(options[offer.GetField()], offer.GetOptionsJson()...)
		free[offer.GetField()] = free[offer.GetField()] || len(offer.GetOptionsJson()) == 0
	}
	var edits []edit
	for _, field := range slices.Sorted(maps.Keys(options)) {
		path, _ := call.ParsePath(field) // Path.String wrote it
		value, present := path.In(root)
		if !present {
			value = call.Absent
		}
		parent, _ := path[:len(path)-1].In(root)
		_, inObject := parent.(call.Object)
		switch {
		case call.HoldsMask(value): // a secret cannot be edited
		case !present && !inObject: // nor can what would hold the field be added
		case free[field]:
			edits = append(edits, freeValue(path, value))
		default:
			edits = append(edits, choice(path, value, options[field]))
		}
	}
	for i := range edits {
		edits[i].name, edits[i].entered = "edit-"+strconv.Itoa(i), edits[i].proposed
	}
	return edits
}

func choice(path call.Path, proposed any, offered []string) edit {
	e := edit{path: path, proposed: "0", options: []string{call.CanonicalOrEmpty(proposed)}}
	listed := map[string]bool{e.options[0]: true}
	for _, option := range offered {
		if !listed[option] {
			e.options, listed[option] = append(e.options, option), true
		}
	}
	return e
}

func freeValue(path call.Path, proposed any) edit {
	// A text box would hide an invisible character, which JSON can spell out.
	if text, ok := proposed.(string); ok {
		if flat := strings.ReplaceAll(text, "\n", " "); visible.String(flat) == flat {
			return edit{path: path, plain: true, proposed: text}
		}
	}
	return edit{path: path, proposed: visible.JSON(call.CanonicalOrEmpty(proposed))}
}

func (e *edit) read(form url.Values) {
	if form.Has(e.name) {
		e.entered = typed(form.Get(e.name))
	}
}

// label is all printable ASCII, as every path is.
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
		return valueOf(e.options[i]), nil
	}
	value, err := call.ParseJSON(e.entered, call.Limits{Bytes: maxFormBytes, Depth: call.DefaultLimits.Depth})
	if err != nil {
		return nil, badAnswer(fmt.Sprintf(`The value of %s must be JSON, such as 240.5, true or "text" in quotes: %v`, e.label(), err))
	}
	return value, nil
}

// editedArgs gives all of the args with the edits made, or "" if there are none.
func editedArgs(argsJSON string, edits []edit) (string, error) {
	root, changed := call.Object{"args": valueOf(argsJSON)}, false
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
