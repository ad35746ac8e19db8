package identity

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/assent-pdp/assent/pdp/internal/atomicfile"
)

const header = `# Who may call Assent. A running server loads each change at once.
# "assent token add" and "assent token remove" edit this file and keep your comments.
`

// AddToken makes a token for a principal and stores its hash. A new principal needs roles. For one
// that exists, roles and groups must each be empty or be what the file says.
func AddToken(dataDir, id string, roles []Role, groups []string) (token string, err error) {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return "", fmt.Errorf("make the data folder: %w", err)
	}
	err = edit(dataDir, func(f *file) (err error) {
		token, err = f.addToken(Principal{ID: id, Roles: roles, Groups: groups})
		return err
	})
	if err != nil {
		return "", err
	}
	return token, nil
}

var errNotFirst = errors.New("there are principals already")

// AddFirst adds principals, each with a token, if the data folder has none at all. A token cannot be read back, so
// they are stored only after show has returned, and all together. If the process dies before then, none is.
func AddFirst(dataDir string, principals []Principal, show func(tokens []string) error) error {
	if existing, err := List(dataDir); err != nil || len(existing) > 0 {
		return err // without taking the lock, since the folder may be read-only
	}
	err := edit(dataDir, func(f *file) (err error) {
		if len(f.entries) > 0 {
			return errNotFirst
		}
		tokens := make([]string, len(principals))
		for i, p := range principals {
			if tokens[i], err = f.addToken(p); err != nil {
				return err
			}
		}
		return show(tokens)
	})
	if errors.Is(err, errNotFirst) {
		return nil
	}
	return err
}

func (f *file) addToken(p Principal) (token string, _ error) {
	entry, err := f.findOrAdd(Principal{ID: p.ID, Roles: set(p.Roles), Groups: set(p.Groups)})
	if err != nil {
		return "", err
	}
	token = newToken()
	hash := scalar(HashOf(token).String())
	hash.LineComment = "added " + time.Now().UTC().Format(time.DateOnly)
	appendTo(entry, "tokens", hash)
	return token, nil
}

// RemovePrincipal removes a principal with all of their tokens.
func RemovePrincipal(dataDir, id string) error {
	return edit(dataDir, func(f *file) error {
		entry, err := f.find(id)
		if err != nil {
			return err
		}
		list := member(f.document.Content[0], "principals")
		list.Content = slices.DeleteFunc(list.Content, func(node *yaml.Node) bool { return node == entry.node })
		return nil
	})
}

// RemoveToken removes one of a principal's tokens, named by its Hash.ID.
func RemoveToken(dataDir, id, tokenID string) error {
	return edit(dataDir, func(f *file) error {
		entry, err := f.find(id)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(entry.Tokens, func(hash Hash) bool { return hash.ID() == tokenID })
		if i < 0 {
			return fmt.Errorf("%q has no token with that id: `assent token list` shows the ids", id)
		}
		list := member(entry.node, "tokens")
		if list.Kind != yaml.SequenceNode {
			return f.ErrorAt(list, "these tokens are a YAML alias: write them out")
		}
		list.Content = slices.Delete(list.Content, i, i+1)
		return nil
	})
}

func (f *file) find(id string) (*Entry, error) {
	for _, entry := range f.entries {
		if entry.ID == id {
			return entry, nil
		}
	}
	return nil, fmt.Errorf("%s has no principal %+q: `assent token list` shows who is there", f.File, id)
}

func (f *file) findOrAdd(p Principal) (*yaml.Node, error) {
	for _, entry := range f.entries {
		switch {
		case fold(entry.ID) != fold(p.ID):
		case entry.ID != p.ID:
			return nil, f.ErrorAt(entry.node,
				"%q is here already, and ids must differ by more than case: use that spelling",
				entry.ID)
		case len(p.Roles) > 0 && !slices.Equal(p.Roles, entry.Roles),
			len(p.Groups) > 0 && !slices.Equal(p.Groups, entry.Groups):
			return nil, f.ErrorAt(entry.node,
				"%q has roles %v and groups %v: name none to add a token, or edit the file to change them",
				entry.ID, entry.Roles, entry.Groups)
		default:
			return entry.node, nil
		}
	}
	if err := p.Validate(); err != nil {
		return nil, err
	}
	var node yaml.Node
	err := node.Encode(struct {
		ID     string   `yaml:"id"`
		Roles  []Role   `yaml:"roles,flow"`
		Groups []string `yaml:"groups,flow,omitempty"`
	}{p.ID, p.Roles, p.Groups})
	if err != nil {
		return nil, err
	}
	appendTo(f.document.Content[0], "principals", &node)
	return &node, nil
}

// member gives a key's value, or nil. It does not resolve an alias.
func member(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// appendTo adds an item to the list under key, and makes that list if need be.
func appendTo(mapping *yaml.Node, key string, item *yaml.Node) {
	list := member(mapping, key)
	if list == nil {
		list = new(yaml.Node)
		mapping.Content = append(mapping.Content, scalar(key), list)
	}
	// Switch to block style, which gives each item its own line. That style has no brackets, so a
	// comment that followed one moves above the new item.
	for _, node := range []*yaml.Node{mapping, list} {
		item.HeadComment = strings.TrimSpace(item.HeadComment + "\n" + node.LineComment)
		node.Style, node.LineComment = 0, ""
	}
	list.Kind, list.Tag, list.Value, list.Content = yaml.SequenceNode, "", "", append(list.Content, item)
}

// edit changes the file under a lock, so that edits at the same time lose nothing.
func edit(dataDir string, change func(*file) error) error {
	path := filepath.Join(dataDir, FileName)
	return atomicfile.UpdatePrivate(path, func() ([]byte, error) { return edited(path, change) })
}

func edited(path string, change func(*file) error) ([]byte, error) {
	text, err := read(path)
	if err != nil {
		return nil, err
	}
	if len(text) == 0 {
		text = []byte(header)
	}
	f, err := parse(path, text)
	if err == nil && f.document == nil { // YAML keeps comments only beside a node
		f, err = parse(path, append(text, "\nprincipals:\n"...))
	}
	if err != nil {
		return nil, err
	}
	if err := change(f); err != nil {
		return nil, err
	}

	var after bytes.Buffer
	encoder := yaml.NewEncoder(&after)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(f.document), encoder.Close()); err != nil {
		return nil, err
	}
	if _, err := parse(path, after.Bytes()); err != nil {
		return nil, fmt.Errorf("the change would break the file, so make it by hand: %w", err)
	}
	return after.Bytes(), nil
}
