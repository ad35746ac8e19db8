package vm

import (
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown/builtins"
)

// A step is one compiled statement.
type step func(*machine) flow

// flow is the number of enclosing blocks that a step leaves.
type flow int

const (
	next flow = iota // go on with the block
	fail             // leave the block: the statement is undefined
)

func holds(condition bool) flow {
	if condition {
		return next
	}
	return fail
}

// sequence runs steps until one leaves the block.
func sequence(steps []step) step {
	if len(steps) == 1 {
		return steps[0]
	}
	return func(m *machine) flow {
		for _, run := range steps {
			if f := run(m); f != next {
				return f
			}
		}
		return next
	}
}

// The registers that every function shares.
const (
	inputRegister = iota
	dataRegister
	firstFreeRegister
)

// machine is the state of one evaluation. Machines are pooled.
type machine struct {
	// regs holds every local. Rego has no recursion, so each function owns fixed registers above those of its callees.
	regs    []any
	results []Result
	env     Env

	// memos holds each function's last answer. It is good while its world is the machine's, which a `with` changes.
	memos         []memo
	remembered    []int
	world, worlds int

	// unordered holds the literals whose order only the interpreter knows.
	unordered map[identity]bool
	// narrowed says that the running function has left out keys that its caller will not read.
	narrowed bool

	// spent counts units of work, each some tens of nanoseconds. The clock is read when it passes nextCheck.
	spent, nextCheck int
	// regroupings and regroupingCost measure the work that the interpreter's comprehension index would save.
	regroupings, regroupingCost int

	// candidates and names are stacks for the rules that an index picks and the sorted keys of an object.
	candidates []int
	names      []string

	// The rest is for calls to OPA's built-ins.
	terms        []*ast.Term
	outputs      []any
	collect      func(*ast.Term) error
	converted    map[identity]*ast.Term
	builtinCache builtins.Cache
}

type memo struct {
	world int
	args  []any
	// listed says that the function is in machine.remembered, to be reset.
	listed bool
	value  any
}

func newMachine(registers, functions int) *machine {
	m := &machine{
		regs:         make([]any, registers),
		memos:        make([]memo, functions),
		unordered:    map[identity]bool{},
		converted:    map[identity]*ast.Term{},
		builtinCache: builtins.Cache{},
	}
	m.collect = func(output *ast.Term) error {
		m.outputs = append(m.outputs, m.fromAST(output.Value))
		return nil
	}
	return m
}

// reset drops all that an evaluation left behind.
func (m *machine) reset() {
	clear(m.regs)
	for _, id := range m.remembered {
		clear(m.memos[id].args)
		m.memos[id].value, m.memos[id].listed = nil, false
	}
	m.remembered = m.remembered[:0]
	clear(m.unordered)
	clear(m.converted)
	clear(m.builtinCache)
	m.results, m.env = nil, Env{}
	m.regroupings, m.regroupingCost = 0, 0
}

// enterWorld makes every memo stale.
func (m *machine) enterWorld() {
	m.worlds++
	m.world = m.worlds
}

const (
	workPerCheck = 1024
	bytesPerWork = 32
)

// spend accounts for work, and now and then stops an evaluation that has passed its deadline.
func (m *machine) spend(work int) {
	if m.spent += work; m.spent > m.nextCheck {
		m.checkDeadline()
	}
}

func (m *machine) spendOn(text string) { m.spend(1 + len(text)/bytesPerWork) }

func (m *machine) checkDeadline() {
	m.nextCheck = m.spent + workPerCheck
	if !m.env.Deadline.IsZero() && time.Until(m.env.Deadline) <= 0 {
		panic(abort{ErrTimeout})
	}
}

// Cancelled is polled by OPA's long-running built-ins. Past the deadline it does not return.
func (m *machine) Cancelled() bool {
	m.spend(16)
	return false
}

// Cancel completes topdown.Cancel. Only the deadline stops a machine.
func (*machine) Cancel() {}
