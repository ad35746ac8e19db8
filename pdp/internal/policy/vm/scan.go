package vm

import (
	"maps"

	"github.com/open-policy-agent/opa/v1/ir"
)

// exit describes a loop body that can only give one constant to one register, so going on after that changes nothing.
type exit struct {
	reg int
	// interpreterToo says that the interpreter stops there as well. If not, it may meet errors further on.
	interpreterToo bool
}

// loop runs a block for each entry of a collection.
type loop struct {
	body step
	// key is noRegister if nothing reads it, and until is if the loop visits every entry.
	key, value, until int
	// wanted holds the only key that matters, if it holds a string. It is noRegister unless the loop's key is the rule's.
	wanted int
	// ordered says that an object's keys must come in the interpreter's order.
	ordered bool
}

// scan compiles a loop. If it is the last statement of its block, it holds the rest of the rule.
func (b *body) scan(s *ir.ScanStmt, last bool) {
	b.markEvery(s.Block)
	source, outerLocals, outerAppends := b.readLocal(s.Source), maps.Clone(b.locals), b.appends
	l := &loop{key: b.write(s.Key), value: b.write(s.Value), until: noRegister, wanted: noRegister}
	if bind, ok := stmtAt[*ir.AssignVarStmt](s.Block, 0); ok && bind.Source.Value == s.Key && b.usage(bind.Target).keysResult {
		l.wanted, b.owner.narrowable = b.owner.wanted, true
	}
	b.appends = false
	var fallible bool
	l.body, fallible = b.compileApart(s.Block, b.onSpine && last)
	l.ordered = b.appends
	if b.exit != nil && (b.exit.interpreterToo || !fallible) {
		l.until, l.ordered = b.exit.reg, fallible
	}
	if !b.wasRead[l.key] {
		l.key = noRegister
	}
	// The plan lets a variable of an `every` outlive it. Forgetting them declines a rule that would notice.
	b.locals, b.appends, b.loops = outerLocals, outerAppends || b.appends, true
	b.emit(func(m *machine) flow {
		l.run(m, source.get(m))
		return next
	})
}

// markEvery finds the flags of an `every`, whose loop ends: {body sets passed}; passed is undefined; set failed.
func (b *body) markEvery(block *ir.Block) {
	_, hasBody := stmtAt[*ir.BlockStmt](block, -3)
	passed, testsBody := stmtAt[*ir.IsUndefinedStmt](block, -2)
	failed, setsFlag := stmtAt[*ir.AssignVarStmt](block, -1)
	if hasBody && testsBody && setsFlag {
		b.usage(passed.Source).decidesEvery = true
		b.usage(failed.Target).decidesEvery = true
	}
}

func (l *loop) run(m *machine, collection any) {
	if l.ordered && len(m.unordered) > 0 {
		if id, _ := identify(collection); m.unordered[id] {
			panic(doubt("a loop depends on the order of a literal that holds variables"))
		}
	}
	if l.wanted != noRegister {
		collection = m.narrow(collection, m.regs[l.wanted])
	}
	switch c := collection.(type) {
	case []any:
		for i, element := range c {
			if l.key != noRegister {
				m.regs[l.key] = integer(i)
			}
			if !l.visit(m, element) {
				return
			}
		}
	case map[string]any:
		l.runFields(m, c)
	case *set:
		l.runEntries(m, c.members, c.members)
	case *object:
		l.runEntries(m, c.keys, c.values)
	case undefined:
	default:
		kindOf(collection)
	}
}

// narrow cuts a large object or set down to its entry for key, as the interpreter does by binding the rule's head
// first. A small one is left whole, so that the complete document can be remembered.
func (m *machine) narrow(collection, key any) any {
	const large = 32
	name, isName := key.(string)
	if n, _ := size(collection); !isName || n < large || kindOf(collection) == arrayKind {
		return collection
	}
	m.narrowed = true
	if value, ok := m.lookup(collection, key); ok {
		return map[string]any{name: value}
	}
	return emptyObject
}

func (l *loop) runEntries(m *machine, keys, values []any) {
	for i, key := range keys {
		if l.key != noRegister {
			m.regs[l.key] = key
		}
		if !l.visit(m, values[i]) {
			return
		}
	}
}

func (l *loop) runFields(m *machine, fields map[string]any) {
	visit := func(name string, value any) bool {
		if l.key != noRegister {
			m.regs[l.key] = name
		}
		return l.visit(m, value)
	}
	if !l.ordered {
		maps.All(fields)(visit)
		return
	}
	defer m.dropNames(len(m.names))
	for _, name := range m.sortedKeys(fields) {
		if !visit(name, fields[name]) {
			return
		}
	}
}

// visit runs the body on one value, and reports whether to go on.
func (l *loop) visit(m *machine, value any) bool {
	m.spend(1)
	m.regs[l.value] = value
	l.body(m)
	return l.until == noRegister || !defined(m.regs[l.until])
}
