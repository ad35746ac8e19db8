package vm

import (
	"math"
	"net"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// eachValue visits v and all the keys and values within it, until visit returns false.
func eachValue(v ast.Value, depth int, visit func(v ast.Value, depth int) bool) bool {
	if !visit(v, depth) {
		return false
	}
	switch v := v.(type) {
	case *ast.Array:
		for i := range v.Len() {
			if !eachValue(v.Elem(i).Value, depth+1, visit) {
				return false
			}
		}
	case ast.Set:
		return !v.Until(func(member *ast.Term) bool { return !eachValue(member.Value, depth+1, visit) })
	case ast.Object:
		return !v.Until(func(key, value *ast.Term) bool {
			return !eachValue(key.Value, depth+1, visit) || !eachValue(value.Value, depth+1, visit)
		})
	}
	return true
}

// length is the number of entries in a collection, and 1 for any other value.
func length(v ast.Value) float64 {
	if collection, ok := v.(interface{ Len() int }); ok {
		return float64(collection.Len())
	}
	return 1
}

// writtenOverhead is the punctuation around each value in a text.
const writtenOverhead = 2

// writtenSize estimates the length of v as text, with a prefix and an indent of the given lengths before each value.
// It can be far more than v takes in memory, where a collection may hold one large value many times.
func writtenSize(v ast.Value, prefix, indent int) (size float64) {
	eachValue(v, 0, func(v ast.Value, depth int) bool {
		size += float64(writtenOverhead+prefix) + float64(depth)*float64(indent)
		switch v := v.(type) {
		case ast.String:
			size += float64(len(v))
		case ast.Number:
			size += float64(len(v))
		}
		return size <= maxTextBytes
	})
	return size
}

func writtenSizeOf(i int) measure {
	return func(args arguments) float64 { return writtenSize(args.value(i), 0, 0) }
}

func flattenedSize(args arguments) (size float64) {
	const bytesPerElement = 8
	elements, _ := termsOf(args.value(0))
	for _, element := range elements {
		size += bytesPerElement * length(element.Value)
	}
	return size
}

// subsetSteps is for arrays, where OPA tries the shorter at each position of the longer.
func subsetSteps(args arguments) float64 {
	var longest, wanted float64
	eachValue(args.value(1), 0, func(v ast.Value, _ int) bool {
		if _, isArray := v.(*ast.Array); isArray {
			wanted = max(wanted, compareSteps(v))
		}
		return wanted <= maxSteps
	})
	if wanted == 0 {
		return 0
	}
	eachValue(args.value(0), 0, func(v ast.Value, _ int) bool {
		if _, isArray := v.(*ast.Array); isArray {
			longest += length(v)
		}
		return longest*wanted <= maxSteps
	})
	return longest * wanted
}

// stepsPerCollision is the cost of passing over one member of a set that has the same hash as another.
const stepsPerCollision = 8

// collisionSteps is for a list that OPA makes into a set. It gives the same hash to all numbers with the same whole
// part, and to all arrays with the same elements, so it may compare every such key with every other.
func collisionSteps(i int) measure {
	return func(args arguments) float64 {
		var count, total float64
		keys, _ := termsOf(args.value(i))
		for _, key := range keys {
			if _, isText := key.Value.(ast.String); !isText && count*total <= maxSteps {
				count, total = count+1, total+stepsPerCollision*compareSteps(key.Value)
			}
		}
		return count * total
	}
}

// patchSteps counts the work of each operation. A copy can double the document, so if there are enough copies to
// matter, the patch is applied in stages and measured after each.
func patchSteps(args arguments) float64 {
	const stepsPerByte, stepsPerEdit, bytesMovedPerStep = 16, 16, 16
	operations, _ := termsOf(args.value(1))
	var copies []int
	for i, operation := range operations {
		if op := operation.Get(ast.InternedTerm("op")); op != nil && op.Value.Compare(ast.String("copy")) == 0 {
			copies = append(copies, i)
		}
	}
	size := writtenSize(args.value(0), 0, 0) + writtenSize(args.value(1), 0, 0)
	// An insertion into an array shifts both its elements and the edits made to it so far.
	count := float64(len(operations))
	total := count * (size/bytesMovedPerStep + count*stepsPerEdit)
	if most := total + stepsPerByte*math.Ldexp(size, len(copies)); most <= maxSteps {
		return most
	}
	total += stepsPerByte * size
	document, next := args.terms[0], 0
	for _, i := range copies {
		if total > maxSteps || args.cancelled() {
			return math.Inf(1)
		}
		document, next = callPlain(ast.JSONPatch, document, ast.ArrayTerm(operations[next:i+1]...)), i+1
		if document == nil {
			break
		}
		total += stepsPerByte * writtenSize(document.Value, 0, 0)
	}
	return total
}

// reachable visits each vertex once. OPA's queues a vertex once for each shortest path to it.
func reachable(args arguments) (*ast.Term, error) {
	graph, isObject := args.value(0).(ast.Object)
	initial, isList := termsOf(args.value(1))
	if !isObject || !isList {
		return nil, nil
	}
	reached := ast.NewSet()
	for queue := [][]*ast.Term{initial}; len(queue) > 0; queue = queue[1:] {
		for _, vertex := range queue[0] {
			if args.cancelled() {
				return nil, errCancelled
			}
			if edges := graph.Get(vertex); edges != nil && !reached.Contains(vertex) {
				reached.Add(vertex)
				neighbors, _ := termsOf(edges.Value)
				queue = append(queue, neighbors)
			}
		}
	}
	return ast.NewTerm(reached), nil
}

// pathSteps follows the paths that graph.reachable_paths would, which copies the path so far at every edge.
func pathSteps(args arguments) (total float64) {
	const stepsPerVertexCopied = 50
	graph, isObject := args.value(0).(ast.Object)
	if !isObject {
		return 0
	}
	// A vertex is known by the term that holds its edges, together with its name: empty lists may share one term.
	type vertexID struct {
		edges *ast.Term
		hash  int
	}
	onPath := map[vertexID]bool{}
	var follow func(vertices ast.Value, pathCost float64)
	follow = func(vertices ast.Value, pathCost float64) {
		list, _ := termsOf(vertices)
		for _, vertex := range list {
			cost := pathCost + stepsPerVertexCopied + compareSteps(vertex.Value)
			total += cost
			if total > maxSteps {
				return
			}
			id := vertexID{graph.Get(vertex), vertex.Hash()}
			if id.edges == nil || onPath[id] {
				continue
			}
			// OPA follows an edge from a first vertex back to itself once.
			onPath[id] = pathCost > 0 || !hasEdge(id.edges, vertex)
			follow(id.edges.Value, cost)
			delete(onPath, id)
		}
	}
	follow(args.value(1), 0)
	return total
}

func hasEdge(edges, to *ast.Term) bool {
	neighbors, _ := termsOf(edges.Value)
	return slices.ContainsFunc(neighbors, to.Equal)
}

func addressCount(args arguments) float64 {
	_, network, err := net.ParseCIDR(args.text(0))
	if err != nil {
		return 0
	}
	ones, bits := network.Mask.Size()
	return math.Ldexp(1, bits-ones)
}

// mergeSteps is for OPA's list of networks, which it shifts along after each merge.
func mergeSteps(args arguments) float64 {
	const movedPerStep = 16
	return math.Pow(length(args.value(0)), 2) / movedPerStep
}

// cidrMatchSteps counts the pairs, and then the pairs that match: their hashes collide in the result.
func cidrMatchSteps(args arguments) float64 {
	const stepsPerPair = 100
	pairs := length(args.value(0)) * length(args.value(1))
	total := pairs * stepsPerPair
	if total > maxSteps || total+stepsPerCollision*pairs*pairs <= maxSteps {
		return total
	}
	matches, addresses := 0.0, networksIn(args.terms[1])
	for _, network := range networksIn(args.terms[0]) {
		for _, address := range addresses {
			if total+stepsPerCollision*matches*matches > maxSteps || args.cancelled() {
				return math.Inf(1)
			}
			if ast.InternedTerm(true).Equal(callPlain(ast.NetCIDRContains, network, address)) {
				matches++
			}
		}
	}
	return total + stepsPerCollision*matches*matches
}

// networksIn lists an argument of net.cidr_contains_matches, in which an array stands for its first element.
func networksIn(operand *ast.Term) (networks []*ast.Term) {
	entries, isList := termsOf(operand.Value)
	if object, ok := operand.Value.(ast.Object); ok {
		object.Foreach(func(_, value *ast.Term) { entries = append(entries, value) })
	} else if !isList {
		return []*ast.Term{operand}
	}
	for _, entry := range entries {
		if tuple, ok := entry.Value.(*ast.Array); ok && tuple.Len() > 0 {
			entry = tuple.Elem(0)
		}
		networks = append(networks, entry)
	}
	return networks
}
