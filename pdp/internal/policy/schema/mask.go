package schema

import (
	"maps"
	"slices"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

// masker replaces secrets with their keyed hashes, copying only what it changes.
type masker struct {
	*secrets
	key      []byte
	recorded bool // masks are the ledger's own
	guesses  bool // it also masks what only looks like a secret
	failed   bool // the value failed its schema, so a secret may be anywhere that the schema does not describe
}

// maskKind says whether anything was masked, and the weakest ground for it.
type maskKind int

const (
	unmasked maskKind = iota
	marked
	guessed
)

func (m masker) hide(value any, ground maskKind) (masked any, changed maskKind) {
	if m.recorded && call.IsMask(value) {
		return value, unmasked
	}
	return call.Mask(m.key, value), ground
}

func (m masker) mask(value any, b branches) (masked any, changed maskKind) {
	holds := m.heldBy(b)
	if b.secret() {
		return m.hide(value, marked)
	}
	if holds && m.guesses && !m.failed && !b.expect(value) {
		return m.hide(value, guessed)
	}
	switch value := value.(type) {
	case call.Object:
		return m.maskObject(value, b)
	case []any:
		return m.maskArray(value, b, holds)
	}
	if holds && m.failed { // such as a password in place of the object that should hold it
		return m.hide(value, marked)
	}
	return value, unmasked
}

func (m masker) maskObject(object call.Object, b branches) (masked call.Object, changed maskKind) {
	masked = object
	for key, value := range object {
		var differs maskKind
		switch inner, declared := m.member(b, key); {
		case b.secret() || m.failed && !declared:
			value, differs = m.hide(value, marked)
		case m.guesses && len(inner) == 0 && m.names[foldName(key)]:
			value, differs = m.hide(value, guessed)
		default:
			value, differs = m.mask(value, inner)
		}
		if differs == unmasked {
			continue
		}
		if changed == unmasked {
			masked = maps.Clone(object)
		}
		masked[key], changed = value, max(changed, differs)
	}
	return masked, changed
}

func (m masker) maskArray(array []any, b branches, holds bool) (masked []any, changed maskKind) {
	masked = array
	for i, value := range array {
		var differs maskKind
		if inner := m.item(b, i); m.failed && holds && len(inner) == 0 {
			value, differs = m.hide(value, marked)
		} else {
			value, differs = m.mask(value, inner)
		}
		if differs == unmasked {
			continue
		}
		if changed == unmasked {
			masked = slices.Clone(array)
		}
		masked[i], changed = value, max(changed, differs)
	}
	return masked, changed
}
