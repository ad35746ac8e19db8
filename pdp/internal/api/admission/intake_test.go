package admission_test

import (
	"bytes"
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/api/admission"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

func as(t *testing.T, role identity.Role) context.Context {
	return identity.With(t.Context(), &identity.Principal{ID: "someone", Roles: []identity.Role{role}})
}

func TestAdmit_RoomFull_RefusesARunner_ButNoPersonOrTinyRequest(t *testing.T) {
	runner, request := as(t, identity.Runner), bytes.Repeat([]byte(","), admission.SmallBytes)
	var last admission.Share
	for held := 0; ; held += len(request) {
		share, err := admission.Admit(runner, request, 0)
		if err != nil {
			require.ErrorIs(t, err, ledger.ErrOverloaded)
			break
		}
		require.Less(t, held, 1<<30)
		t.Cleanup(last.GiveBack)
		last = share
	}

	_, err := admission.Admit(runner, request[:admission.TinyBytes], 0)
	require.NoError(t, err)
	_, err = admission.Admit(as(t, identity.Reviewer), request, 0)
	require.NoError(t, err)

	last.GiveBack()
	last, err = admission.Admit(runner, request, 0)
	require.NoError(t, err)
	last.GiveBack()
}

func TestTurn_HeavierThanTheRoom_HasItAlone(t *testing.T) {
	whole, err := admission.Turn(t.Context(), math.MaxInt32)
	require.NoError(t, err)
	gone, leave := context.WithCancel(t.Context())
	leave()

	_, err = admission.Turn(gone, admission.SmallBytes+1)
	assert.ErrorIs(t, err, context.Canceled)

	whole.GiveBack()
	next, err := admission.Turn(gone, admission.SmallBytes+1)
	require.NoError(t, err)
	next.GiveBack()
}
