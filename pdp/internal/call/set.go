package call

import "strconv"

// Set puts a value at this path under root, in place, and reports whether it could. It adds a key to an
// object that exists, but never creates an object or grows an array. An empty path sets nothing.
func (p Path) Set(root, value any) bool {
	if len(p) == 0 {
		return false
	}
	key := p[len(p)-1]
	parent, _ := p[:len(p)-1].In(root)
	switch parent := parent.(type) {
	case Object:
		parent[key] = value
		return true
	case []any:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(parent) {
			parent[i] = value
			return true
		}
	}
	return false
}
