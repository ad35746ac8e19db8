package userinput

import (
	"errors"
	"fmt"
	"strings"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

// Limits only keep a wrong file from filling memory. The server enforces the real limits.
var Limits = call.Limits{Bytes: 64 << 20, Depth: 1000}

// ParseObject reads a JSON object. Errors start with name, and advise on shell quoting if that is a flag's.
func ParseObject(name, text string) (call.Object, error) {
	value, err := call.ParseJSON(text, Limits)
	switch {
	case err == nil:
		return AsObject(name, value)
	case strings.HasPrefix(name, "--"):
		return nil, fmt.Errorf("%s: %w\nquote it so that the shell keeps it whole, as in %[1]s %[3]s",
			name, err, `'{"key": "text"}'`)
	default:
		return nil, fmt.Errorf("%s: %w", name, err)
	}
}

// AsObject refuses a JSON value that is not an object.
func AsObject(name string, value any) (call.Object, error) {
	object, ok := value.(call.Object)
	if !ok {
		return nil, fmt.Errorf("%s must be a JSON object, in braces", name)
	}
	return object, nil
}

// Assign applies "args.a.b=value" to args.
func Assign(args call.Object, assignment string) error {
	field, text, found := strings.Cut(assignment, "=")
	path, err := call.ParsePath(field)
	if !found || err != nil || len(path) < 2 || path[0] != "args" {
		return errors.New("write it as args.FIELD=VALUE")
	}
	current, _ := path[1:].In(args)
	value, err := typedLike(current, text)
	if err != nil {
		return err
	}
	if !path[1:].Set(args, value) {
		return fmt.Errorf("the call has no such place: use --args to add %s", path)
	}
	return nil
}

// typedLike reads text as the kind of value that it replaces, so the postcode 10115 stays a string.
func typedLike(current any, text string) (any, error) {
	value, err := call.ParseJSON(text, Limits)
	_, wasString := current.(string)
	_, isQuoted := value.(string)
	switch {
	case wasString && !isQuoted, current == nil && err != nil:
		return text, nil //nolint:nilerr // anything that is not JSON is taken as a string
	case err != nil:
		return nil, fmt.Errorf("the value replaces %.40s, so it must be JSON: %w", call.Canonical(current), err)
	default:
		return value, nil
	}
}
