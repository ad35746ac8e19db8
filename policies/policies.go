// Package policies holds the policy packs that are built into Assent. Each folder here is one.
package policies

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// Starter is the pack that a new ledger begins with.
const Starter = "starter"

//go:embed */*
var packs embed.FS

// Names lists the packs in order.
func Names() []string {
	folders, _ := packs.ReadDir(".") // an embedded root is always there
	names := make([]string, len(folders))
	for i, folder := range folders {
		names[i] = folder.Name()
	}
	return names
}

// Pack returns a pack's files.
func Pack(name string) (fs.FS, error) {
	if !slices.Contains(Names(), name) {
		return nil, fmt.Errorf("no policy pack is called %q: use one of %s", name, strings.Join(Names(), ", "))
	}
	return fs.Sub(packs, name)
}
