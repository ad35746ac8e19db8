package userinput_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/userinput"
)

func TestAssign_KeepsTheKindOfValueThatItReplaces(t *testing.T) {
	for _, c := range []struct{ args, assignment, want, wantErr string }{
		{args: `{"a":"x"}`, assignment: `args.a=10115`, want: `{"a":"10115"}`},
		{args: `{"a":"x"}`, assignment: `args.a="b=c"`, want: `{"a":"b=c"}`},
		{args: `{"a":"x"}`, assignment: `args.a=`, want: `{"a":""}`},
		{args: `{"a":1}`, assignment: `args.a=9007199254740993`, want: `{"a":9007199254740993}`},
		{args: `{"a":[{"b":true},2]}`, assignment: `args.a.0.b=false`, want: `{"a":[{"b":false},2]}`},
		{args: `{"a":[1,2]}`, assignment: `args.a.1=3`, want: `{"a":[1,3]}`},
		{args: `{}`, assignment: `args.a=new`, want: `{"a":"new"}`},
		{args: `{"a":1}`, assignment: `args.a=1,000`, wantErr: "must be JSON"},
		{args: `{"a":[1]}`, assignment: `args.a.1=3`, wantErr: "no such place"},
		{args: `{"a":1}`, assignment: `args.a.b=3`, wantErr: "no such place"},
		{args: `{"a":1}`, assignment: `a=3`, wantErr: "args.FIELD=VALUE"},
	} {
		args, err := userinput.ParseObject("args", c.args)
		require.NoError(t, err)
		if err := userinput.Assign(args, c.assignment); c.wantErr != "" {
			assert.ErrorContains(t, err, c.wantErr, c.assignment)
		} else {
			assert.NoError(t, err, c.assignment)
			assert.Equal(t, c.want, call.Canonical(args))
		}
	}
}
