package vm

import "slices"

// A builder is a collection that is still growing. Its register starts with the shared empty collection, and the first
// addition replaces that with a builder. finish turns the builder into a value before anything reads it.
type (
	arrayBuilder struct {
		elements []any
		room     [1]any
	}

	setBuilder struct {
		set
		room [2]any
	}

	objectBuilder struct {
		fields map[string]any
		// others holds the entries whose keys are not strings.
		others object
		// nested says that some value is a builder too, as under a rule head like p[x][y].
		nested bool
	}
)

// builderIn returns the builder in a register, and starts one if the register's collection is empty.
func builderIn[B any](m *machine, reg int) *B {
	b, ok := m.regs[reg].(*B)
	if !ok {
		if n, isCollection := size(m.regs[reg]); !isCollection || n > 0 {
			panic(unsupported("a rule adds to a value that another rule gave whole"))
		}
		b = new(B)
		m.regs[reg] = b
	}
	return b
}

func isBuilder(v any) bool {
	switch v.(type) {
	case *arrayBuilder, *setBuilder, *objectBuilder:
		return true
	}
	return false
}

func (m *machine) finish(v any) any {
	switch b := v.(type) {
	case *arrayBuilder:
		return b.elements
	case *setBuilder:
		b.members = m.sortedSet(b.members)
		return &b.set
	case *objectBuilder:
		return b.finish(m)
	}
	return v
}

func (b *arrayBuilder) add(element any) {
	if b.elements == nil {
		b.elements = b.room[:0]
	}
	b.elements = append(b.elements, element)
}

func (b *setBuilder) add(m *machine, member any) {
	const manyMembers = 1024
	n := len(b.members)
	switch {
	case n == 0:
		b.members = b.room[:0]
	case n >= manyMembers && n == cap(b.members):
		// Drop repeats before growing, so that memory follows the size of the set.
		b.members = m.sortedSet(b.members)
		b.members = slices.Grow(b.members, 3*len(b.members))
	}
	b.members = append(b.members, member)
}

// sortedSet sorts members in place and drops the repeats.
func (m *machine) sortedSet(members []any) []any {
	if len(members) < 2 {
		return members
	}
	slices.SortFunc(members, m.compare)
	return slices.CompactFunc(members, func(a, b any) bool {
		if !m.equal(a, b) {
			return false
		}
		m.requireIdentical(a, b)
		return true
	})
}

// requireIdentical aborts if two values for the same rule, key or member differ, even in how a number is spelt.
func (m *machine) requireIdentical(a, b any) {
	if !m.identical(a, b) {
		panic(unsupported("two different values are given for one place"))
	}
}

func (b *objectBuilder) get(m *machine, key any) (any, bool) {
	if name, ok := key.(string); ok {
		v, ok := b.fields[name]
		return v, ok
	}
	i, found := m.search(b.others.keys, key)
	if !found {
		return nil, false
	}
	m.requireIdentical(b.others.keys[i], key)
	return b.others.values[i], true
}

func (b *objectBuilder) insert(m *machine, key, value any) {
	growing := isBuilder(value)
	if old, exists := b.get(m, key); exists {
		if !growing || old != value {
			m.requireIdentical(old, value)
		}
		return
	}
	b.nested = b.nested || growing
	if name, ok := key.(string); ok {
		if b.fields == nil {
			b.fields = map[string]any{}
		}
		b.fields[name] = value
		return
	}
	kindOf(key)
	i, _ := m.search(b.others.keys, key)
	m.addWork((len(b.others.keys) - i) / 16)
	b.others.keys = slices.Insert(b.others.keys, i, key)
	b.others.values = slices.Insert(b.others.values, i, value)
}

func (b *objectBuilder) finish(m *machine) any {
	if b.nested {
		for name, v := range b.fields {
			b.fields[name] = m.finish(v)
		}
		for i, v := range b.others.values {
			b.others.values[i] = m.finish(v)
		}
	}
	if len(b.others.keys) == 0 {
		if b.fields == nil {
			return emptyObject
		}
		return b.fields
	}
	defer m.dropNames(len(m.names))
	var names, values []any
	for _, name := range m.sortedKeys(b.fields) {
		names, values = append(names, name), append(values, b.fields[name])
	}
	at, _ := m.search(b.others.keys, "")
	return &object{slices.Insert(b.others.keys, at, names...), slices.Insert(b.others.values, at, values...)}
}
