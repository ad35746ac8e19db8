package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

type completionCmd struct {
	Shell string   `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
	After []string `arg:"" optional:"" hidden:"" help:"The command line so far. The scripts pass it, to learn what may come next."`
}

func (*completionCmd) Help() string {
	return example(
		"source <(assent completion bash)    # in ~/.bashrc",
		"source <(assent completion zsh)     # in ~/.zshrc, after compinit",
		"assent completion fish | source     # in ~/.config/fish/config.fish")
}

// Each script falls back on file names when no word fits.
var completionScripts = map[string]string{
	"bash": `_assent() { COMPREPLY=($(compgen -W "$(assent completion bash -- "${COMP_WORDS[@]:0:COMP_CWORD}")" ` +
		`-- "${COMP_WORDS[COMP_CWORD]}")); }
complete -o default -F _assent assent`,
	"zsh": `_assent() { compadd -- $(assent completion zsh -- "${(@)words[1,CURRENT-1]}") || _files }
compdef _assent assent`,
	"fish": `complete -c assent -a '(assent completion fish -- (commandline -opc))'`,
}

func (c *completionCmd) Run(parsed *kong.Context) error {
	text := completionScripts[c.Shell]
	if len(c.After) > 0 {
		text = strings.Join(nextWords(parsed.Model.Node, c.After[1:]), "\n")
	}
	_, err := fmt.Println(text)
	return err
}

// nextWords gives the commands, flags or values that may follow some words.
func nextWords(command *kong.Node, words []string) (next []string) {
	for _, word := range words {
		if i := slices.IndexFunc(command.Children, func(child *kong.Node) bool { return child.Name == word }); i >= 0 {
			command = command.Children[i]
		}
	}
	for _, flag := range slices.Concat(command.AllFlags(true)...) {
		if len(words) > 0 && words[len(words)-1] == "--"+flag.Name && !flag.IsBool() {
			return strings.FieldsFunc(flag.Enum, func(r rune) bool { return r == ',' })
		}
		next = append(next, "--"+flag.Name)
	}
	for _, child := range command.Children {
		if !child.Hidden {
			next = append(next, child.Name)
		}
	}
	return next
}
