package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

// callFlags describe a call: a JSON file, flags, or a file with flags on top.
type callFlags struct {
	File         string   `arg:"" optional:"" help:"The call as JSON, bare or as {\"call\": …}. Standard input if it is -, or if neither it nor --tool is given."`
	Tool         string   `group:"The call (flags override the file):" placeholder:"NAME" help:"The tool to run."`
	Resource     string   `group:"The call (flags override the file):" placeholder:"NAME" help:"What it acts on."`
	Args         string   `group:"The call (flags override the file):" placeholder:"JSON" help:"Its arguments."`
	State        string   `group:"The call (flags override the file):" placeholder:"JSON" help:"Facts about the resource."`
	StateVersion string   `group:"The call (flags override the file):" placeholder:"ETAG" help:"The resource's version."`
	Actor        string   `group:"The call (flags override the file):" placeholder:"ID" help:"The agent that proposes it."`
	Role         []string `group:"The call (flags override the file):" help:"The agent's roles."`
	OnBehalfOf   string   `group:"The call (flags override the file):" placeholder:"ID" help:"The person it works for."`
	RequestID    string   `group:"The call (flags override the file):" placeholder:"ID" help:"Names the intended effect, which gets one permit."`
	Note         string   `group:"The call (flags override the file):" placeholder:"TEXT" help:"The model's words, for reviewers."`
}

// inputLimits only keep a wrong file from filling memory. The server's are the ones that count.
var inputLimits = call.Limits{Bytes: 64 << 20, Depth: 1000}

type callRequest interface {
	proto.Message
	GetCall() *assentv1.Call
}

// read fills in request from the file, and returns its call with the flags applied.
func (f *callFlags) read(ctx context.Context, request callRequest) (*assentv1.Call, error) {
	if f.File != "" || f.Tool == "" && !isTerminal(os.Stdin) {
		if err := f.readFile(ctx, request); err != nil {
			return nil, err
		}
	}
	c := cmp.Or(request.GetCall(), &assentv1.Call{})
	c.Actor = cmp.Or(c.Actor, &assentv1.Actor{})
	c.Actor.Id = cmp.Or(f.Actor, c.Actor.Id)
	c.Actor.OnBehalfOf = cmp.Or(f.OnBehalfOf, c.Actor.OnBehalfOf)
	if len(f.Role) > 0 {
		c.Actor.Roles = f.Role
	}
	c.Tool = cmp.Or(f.Tool, c.Tool)
	c.Resource = cmp.Or(f.Resource, c.Resource)
	c.RequestId = cmp.Or(f.RequestID, c.RequestId)
	c.StateVersion = cmp.Or(f.StateVersion, c.StateVersion)
	c.Note = cmp.Or(f.Note, c.Note)
	if f.Args != "" {
		if _, err := parseObject("--args", f.Args); err != nil {
			return nil, err
		}
		c.Args, c.ArgsJson = nil, f.Args
	}
	if f.State != "" {
		if _, err := parseObject("--state", f.State); err != nil {
			return nil, err
		}
		c.State, c.StateJson = nil, f.State
	}
	switch {
	case c.Tool == "":
		return nil, errors.New(`the call names no tool: give a JSON file with "tool", or --tool`)
	case c.Actor.Id == "":
		return nil, errors.New(`the call names no actor: give a JSON file with "actor": {"id": …}, or --actor`)
	}
	return c, nil
}

func (f *callFlags) readFile(ctx context.Context, request callRequest) error {
	name, files := "standard input", os.Stdin
	if f.File != "" && f.File != "-" {
		file, err := os.Open(f.File)
		if err != nil {
			return err
		}
		defer file.Close()
		name, files = f.File, file
	}
	text, err := interruptibly(ctx, func() ([]byte, error) {
		return readText(files, inputLimits.Bytes+1)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if len(text) == 0 {
		return fmt.Errorf("%s is empty: give the call as JSON, or use --tool and --actor", name)
	}
	value, problems := source.ParseJSONFile(name, text, inputLimits)
	if problems != nil {
		return problems
	}
	document, err := asObject(name, value)
	if err != nil {
		return err
	}
	if err := decodeRequest(document, request); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// protojsonPreamble gives a place in the text that decodeRequest made, not in the user's.
var protojsonPreamble = regexp.MustCompile(`^proto:[\s\x{a0}]*(syntax error )?\(line \d+:\d+\): `)

// decodeRequest reads what grpcurl would, but sends args and state as text, which keeps numbers exact.
func decodeRequest(document call.Object, request callRequest) error {
	if _, wrapped := document["call"]; !wrapped {
		document = call.Object{"call": document}
	}
	fields, _ := document["call"].(call.Object)
	for _, name := range []string{"args", "state"} {
		switch value := fields[name].(type) {
		case nil:
		case call.Object:
			if fields[name+"_json"] != nil || fields[name+"Json"] != nil {
				return fmt.Errorf("both %s and %[1]s_json are set: keep one", name)
			}
			delete(fields, name)
			fields[name+"_json"] = call.Canonical(value)
		default:
			return fmt.Errorf("%s must be a JSON object, in braces; JSON text goes in %[1]s_json", name)
		}
	}
	if actor, present := fields["actor"]; present {
		object, ok := actor.(call.Object)
		if !ok {
			return errors.New(`actor must be an object, such as {"id": "agent-a"}`)
		}
		if _, exact := call.ToStruct(object); !exact {
			return errors.New("a number in actor would lose digits: write it as a string")
		}
	}
	if err := protojson.Unmarshal([]byte(call.Canonical(document)), request); err != nil {
		cause := protojsonPreamble.ReplaceAllString(err.Error(), "")
		if strings.HasPrefix(cause, "unknown field") {
			cause += "\na call has actor, tool, resource, args, state, state_version, request_id and note" +
				"\nan actor has id, on_behalf_of, roles and attributes"
		}
		return errors.New(cause)
	}
	return nil
}

func parseObject(name, text string) (call.Object, error) {
	value, err := call.ParseJSON(text, inputLimits)
	if err != nil && strings.HasPrefix(name, "--") {
		return nil, fmt.Errorf("%s: %w\nquote it so that the shell keeps it whole, as in %[1]s %[3]s", name, err, `'{"key": "text"}'`)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return asObject(name, value)
}

func asObject(name string, value any) (call.Object, error) {
	object, ok := value.(call.Object)
	if !ok {
		return nil, fmt.Errorf("%s must be a JSON object, in braces", name)
	}
	return object, nil
}

// interruptibly lets Ctrl-C end a read that would block.
func interruptibly[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, errors.New("interrupted")
	}
}
