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

func TestReserve_PoolFull_RefusesARunner_ButNoPersonOrTinyRequest(t *testing.T) {
	runner, request := as(t, identity.Runner), bytes.Repeat([]byte(","), admission.SmallBytes)
	var last admission.Reservation
	for held := 0; ; held += len(request) {
		reserved, err := admission.Reserve(runner, request, 0)
		if err != nil {
			require.ErrorIs(t, err, ledger.ErrOverloaded)
			break
		}
		require.Less(t, held, 1<<30)
		t.Cleanup(last.Release)
		last = reserved
	}

	_, err := admission.Reserve(runner, request[:admission.TinyBytes], 0)
	require.NoError(t, err)
	_, err = admission.Reserve(as(t, identity.Reviewer), request, 0)
	require.NoError(t, err)

	last.Release()
	last, err = admission.Reserve(runner, request, 0)
	require.NoError(t, err)
	last.Release()
}

func TestReadSlot_HeavierThanThePool_HasItAlone(t *testing.T) {
	whole, err := admission.ReadSlot(t.Context(), math.MaxInt32)
	require.NoError(t, err)
	gone, leave := context.WithCancel(t.Context())
	leave()

	_, err = admission.ReadSlot(gone, admission.SmallBytes+1)
	assert.ErrorIs(t, err, context.Canceled)

	whole.Release()
	next, err := admission.ReadSlot(gone, admission.SmallBytes+1)
	require.NoError(t, err)
	next.Release()
}
