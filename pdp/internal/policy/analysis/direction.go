package analysis

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// risk says which mistakes about a value could make the answer looser.
type risk uint8

const (
	// tooLittle is a rule that does not hold when it should, a collection that lacks a member, or a count that is too
	// low. It is the risk in a restricting rule.
	tooLittle risk = 1 << iota
	// tooMuch is the reverse, and the risk in `allow`.
	tooMuch

	either = tooLittle | tooMuch
)

// flipped is what `not` does to a risk.
func (r risk) flipped() risk { return r&tooLittle<<1 | r&tooMuch>>1 }

// anyWay is the risk in a value that is used in a way that the analysis cannot follow.
func (r risk) anyWay() risk {
	if r == 0 {
		return 0
	}
	return either
}

// risks holds, for each line of a block, the risk in whether it holds and the risk in the value that it gives.
type risks struct{ holding, giving []risk }

// risksIn works backwards through a block, from the risk in whether it holds and the risk in its result.
func risksIn(b *block, holding, result risk) risks {
	found := risks{make([]risk, len(b.lines)), make([]risk, len(b.lines))}
	inVar := map[ast.Var]risk{}
	add := func(node any, r risk) {
		for v := range varsIn(node) {
			inVar[v] |= r
		}
	}
	for _, term := range b.results {
		if isVar(term) {
			add(term, result)
		} else {
			add(term, result.anyWay())
		}
	}
	for i, l := range slices.Backward(b.lines) {
		own := holding
		if _, isNot := l.expr.Terms.(*ast.Not); isNot != l.expr.Negated {
			own = own.flipped()
		}
		found.holding[i] = own
		for v := range l.outputs {
			found.giving[i] |= inVar[v]
		}
		if l.isTest() {
			found.giving[i] = own
		}

		if l.calls(ast.InternalTemplateString) {
			continue // it prints <undefined> for a missing value, and the rule still holds
		}
		followed := ast.NewVarSet()
		for n, term := range l.arguments() {
			if v, ok := term.Value.(ast.Var); ok {
				inVar[v] |= l.riskInOperand(n, found.giving[i])
				followed.Add(v)
			}
		}
		for _, r := range l.reads {
			if v, ok := r.ref[0].Value.(ast.Var); ok {
				inVar[v] |= r.riskInRoot(own, found.giving[i])
				followed.Add(v)
			}
		}
		for v := range l.inputs.Diff(followed) {
			inVar[v] = either
		}
	}
	return found
}

// riskInRoot gives the risk in the value that a reference starts from, if it goes on into that value.
func (r *read) riskInRoot(holding, giving risk) risk {
	if r.loops() {
		return holding
	}
	return holding | giving
}

// growing lists the built-ins whose result can only grow when an argument does.
var growing = []*ast.Builtin{
	ast.Count,
	ast.Max,
	ast.Plus,
	ast.Or,
	ast.And,
	ast.Union,
	ast.ArrayConcat,
	ast.ArrayReverse,
	ast.Sort,
	ast.ObjectKeys,
}

// riskInOperand gives the risk in a line's operand n, from the risk in what the line gives or tests.
func (l *line) riskInOperand(n int, r risk) risk {
	_, isBare := l.expr.Terms.(*ast.Term)
	_, isEvery := l.expr.Terms.(*ast.Every)
	switch {
	case isBare, l.expr.IsEquality() && !l.isTest(), l.calls(growing...), l.calls(ast.Member) && n == 1:
		return r
	case isEvery:
		return r.flipped()
	case l.calls(ast.GreaterThan, ast.GreaterThanEq, ast.Minus):
		return [...]risk{r, r.flipped()}[n]
	case l.calls(ast.LessThan, ast.LessThanEq):
		return [...]risk{r.flipped(), r}[n]
	case l.expr.IsEquality(), l.calls(ast.Equal):
		return riskInEqual(l.operands[1-n], r)
	case l.calls(ast.NotEqual):
		return riskInEqual(l.operands[1-n], r.flipped())
	default:
		return r.anyWay()
	}
}

// riskInEqual gives the risk in a value that is compared with another. Being equal to nothing is the reverse of being
// something, as in count(problems) == 0.
func riskInEqual(other *value, r risk) risk {
	constant, known := other.constant()
	switch {
	case !known:
		return r.anyWay()
	case constant == true:
		return r
	case constant == false || constant == zero || isEmptyCollection(constant):
		return r.flipped()
	default:
		return r.anyWay()
	}
}

// isMonotonic reports whether a document with a fallback is false exactly when none of its conditions hold.
func (d *document) isMonotonic() bool {
	no, yes := ast.BooleanTerm(false), ast.BooleanTerm(true)
	if d.fallback != nil && !d.fallback.Head.Value.Equal(no) {
		return false
	}
	return !slices.ContainsFunc(d.branches, func(b *branch) bool {
		gives := b.rule.Head.Value
		if len(b.earlier) == 0 && b.rule.Else == nil {
			return gives.Equal(no)
		}
		return !gives.Equal(yes) && (!gives.Equal(no) || b.rule.Else != nil || !b.isUnconditional())
	})
}

// riskInConditions gives the risk in whether a document's definitions hold, from the risks where it is used.
func (d *document) riskInConditions(defined, value risk) risk {
	switch {
	case d.depth > 0:
		return value
	case !d.hasFallback():
		return defined
	case !d.isMonotonic():
		return (defined | value).anyWay()
	case d.isTotal():
		return value
	default:
		return defined | value
	}
}

// each splits a risk into those that it is made of.
func (r risk) each() (risks []risk) {
	for _, one := range []risk{tooLittle, tooMuch} {
		if r&one != 0 {
			risks = append(risks, one)
		}
	}
	return risks
}
