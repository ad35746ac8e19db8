package call_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

func TestPathSet_ChangesOnlyAPlaceWhoseParentExists(t *testing.T) {
	const before = `{"a":[1,{"b":2}],"n":null}`
	for _, c := range []struct {
		path call.Path
		want string
	}{
		{call.Path{"a"}, `{"a":"new","n":null}`},
		{call.Path{"c"}, `{"a":[1,{"b":2}],"c":"new","n":null}`},
		{call.Path{"a", "0"}, `{"a":["new",{"b":2}],"n":null}`},
		{call.Path{"a", "1", "b"}, `{"a":[1,{"b":"new"}],"n":null}`},
		{call.Path{"a", "1", "0"}, `{"a":[1,{"0":"new","b":2}],"n":null}`},
		{call.Path{}, before},
		{call.Path{"a", "2"}, before},
		{call.Path{"a", "-1"}, before},
		{call.Path{"a", "b"}, before},
		{call.Path{"a", "0", "b"}, before},
		{call.Path{"n", "b"}, before},
		{call.Path{"c", "d"}, before},
	} {
		root, err := call.ParseJSON(before, call.DefaultLimits)
		require.NoError(t, err)
		assert.Equal(t, c.want != before, c.path.Set(root, "new"), "%v", c.path)
		assert.Equal(t, c.want, call.Canonical(root), "%v", c.path)
	}
}
