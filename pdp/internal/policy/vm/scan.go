package vm

import (
	"maps"

	"github.com/open-policy-agent/opa/v1/ir"
)

// earlyExit describes a loop body whose only effect is to set one register to a constant. The loop can stop once the
// register is set.
type earlyExit struct {
	reg int
	// interpreterStops says that the interpreter also stops there. If not, it may meet errors in later entries.
	interpreterStops bool
}

// loop runs a block for each entry of a collection.
type loop struct {
	body step
	// key is noRegister if nothing reads the key. The loop stops once until is defined, unless until is noRegister.
	key, value, until int
	// wanted is the function's wanted register if the loop's key is the key of the rule's result, or else noRegister.
	wanted int
	// ordered says that an object's keys must come in the interpreter's order.
	ordered bool
}

// scan compiles a loop. If it is the last statement of its block, it holds the rest of the rule.
func (b *body) scan(s *ir.ScanStmt, last bool) {
	b.markEvery(s.Block)
	source, outerLocals, outerAppends := b.readLocal(s.Source), maps.Clone(b.locals), b.appends
	l := &loop{key: b.write(s.Key), value: b.write(s.Value), until: noRegister, wanted: noRegister}
	bind, ok := stmtAt[*ir.AssignVarStmt](s.Block, 0)
	if ok && bind.Source.Value == s.Key && b.usage(bind.Target).isResultKey {
		l.wanted, b.owner.narrowable = b.owner.wanted, true
	}
	b.appends = false
	var fallible bool
	l.body, fallible = b.compileAndCheck(s.Block, b.required && last)
	l.ordered = b.appends
	if b.earlyExit != nil && (b.earlyExit.interpreterStops || !fallible) {
		l.until, l.ordered = b.earlyExit.reg, fallible
	}
	if !b.wasRead[l.key] {
		l.key = noRegister
	}
	// The plan keeps the variables of an `every` in scope after it. They are dropped here, so a rule that reads one
	// fails to compile and goes to the interpreter.
	b.locals, b.appends, b.loops = outerLocals, outerAppends || b.appends, true
	b.emit(func(m *machine) outcome {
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
		b.usage(passed.Source).isEveryFlag = true
		b.usage(failed.Target).isEveryFlag = true
	}
}

func (l *loop) run(m *machine, collection any) {
	if l.ordered && len(m.unordered) > 0 {
		if id, _ := identify(collection); m.unordered[id] {
			panic(unsupported("a loop depends on the order of a literal that holds variables"))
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
	m.addWork(1)
	m.regs[l.value] = value
	l.body(m)
	return l.until == noRegister || !defined(m.regs[l.until])
}
