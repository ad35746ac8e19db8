package client_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
)

func TestRun_Allowed_RunsOnceWithExactNumbers_AndReports(t *testing.T) {
	f := start(t, client.Options{})
	call := refund("40.000000000000000000001")
	call.RequestID = ""

	result, err := f.run(call)

	require.NoError(t, err)
	require.Len(t, f.permits, 1)
	var args map[string]any
	require.NoError(t, f.permits[0].DecodeArgs(&args))
	assert.Equal(t, call.Args, args)
	assert.Equal(t, "etag-1", f.permits[0].GetStateVersion())
	assert.EqualValues(t, 7, uuid.MustParse(result.Permit.RequestID).Version())
	f.requireReports(succeeded)
}

func TestRun_Denied_NamesTheField_AndRunsNothing(t *testing.T) {
	f := start(t, client.Options{})

	_, err := f.run(refund("-5"))

	var denied *client.DeniedError
	require.ErrorAs(t, err, &denied)
	assert.True(t, denied.Has("invalid_args"))
	assert.ErrorContains(t, err, "create_refund was denied and did not run")
	assert.ErrorContains(t, err, "args.amount")
	assert.Empty(t, f.permits)
}

func TestRun_OneRequestFromManyRunners_HasOneEffect(t *testing.T) {
	f := start(t, client.Options{})
	var effects, refusals atomic.Int32
	var runners sync.WaitGroup
	for range 20 {
		runners.Go(func() {
			_, err := f.client.Run(t.Context(), refund("40"), f.read, func(context.Context, *client.Permit) error {
				effects.Add(1)
				return nil
			})
			if denied, ok := errors.AsType[*client.DeniedError](err); ok && denied.Has("already_used") {
				refusals.Add(1)
			}
		})
	}
	runners.Wait()

	assert.EqualValues(t, 1, effects.Load())
	assert.EqualValues(t, 19, refusals.Load())
}

func TestRun_StateCannotBeRead_RunsNothing(t *testing.T) {
	f := start(t, client.Options{})
	down := errors.New("billing is down")

	_, err := f.client.Run(t.Context(), refund("40"),
		func(context.Context) (client.State, error) { return client.State{}, down }, f.returning())

	assert.ErrorIs(t, err, down)
	assert.Empty(t, f.permits)
}

func TestRun_Conflict_GetsAFreshDecisionAndAFreshApproval(t *testing.T) {
	f := start(t, client.Options{})
	reviews := 0

	_, err := f.client.Run(t.Context(), refund("240"), f.read, f.returning(fmt.Errorf("%w: 412", client.ErrConflict)),
		client.OnReview(func(review *assentv1.Review) { reviews++; f.approve(review) }))

	require.NoError(t, err)
	assert.Equal(t, 2, reviews)
	require.Len(t, f.permits, 2)
	assert.NotEqual(t, f.permits[0].GetId(), f.permits[1].GetId())
	f.requireReports(conflict, succeeded)
}

func TestRun_EndlessConflicts_AreBounded(t *testing.T) {
	f := start(t, client.Options{})

	_, err := f.client.Run(t.Context(), refund("40"), f.read,
		f.returning(slices.Repeat([]error{client.ErrConflict}, 100)...))

	assert.ErrorIs(t, err, client.ErrConflict)
	f.requireReports(conflict, conflict, conflict, conflict, conflict)
}

func TestRun_EffectError_IsReported_AndOnlyNotExecutedFreesTheRequest(t *testing.T) {
	for name, c := range map[string]struct {
		err  error
		want assentv1.Outcome
	}{
		"plain":           {errors.New("bad key SECRET"), failed},
		"file":            {&os.PathError{Op: "open", Path: "SECRET", Err: syscall.ENOENT}, failed},
		"long and broken": {fmt.Errorf("%w: \xff%s", client.ErrFailed, strings.Repeat("é", 20000)), failed},
		"timeout":         {fmt.Errorf("SECRET: %w", context.DeadlineExceeded), unknown},
		"cancelled":       {context.Canceled, unknown},
		"reset":           {&net.OpError{Op: "read", Err: syscall.ECONNRESET}, unknown},
		"both":            {errors.Join(client.ErrConflict, client.ErrUnknown), unknown},
		"another permit":  {&client.EffectError{Err: client.ErrConflict}, unknown},
		"not executed":    {client.ErrNotExecuted, notExecuted},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, client.Options{})

			_, err := f.client.Run(t.Context(), refund("40"), f.read, f.returning(c.err))

			var effect *client.EffectError
			require.ErrorAs(t, err, &effect)
			assert.ErrorIs(t, err, c.err)
			assert.Equal(t, c.want, effect.Outcome)
			outcomes, details := f.reports()
			assert.Equal(t, []assentv1.Outcome{c.want}, outcomes)
			assert.NotContains(t, details, "SECRET")
			_, err = f.run(refund("40"))
			assert.Equal(t, c.want == notExecuted, err == nil, "the next run: %v", err)
		})
	}
}

func TestRun_CancelledDuringTheEffect_StillReports(t *testing.T) {
	f := start(t, client.Options{})
	ctx, cancel := context.WithCancel(t.Context())

	_, err := f.client.Run(ctx, refund("40"), f.read, func(context.Context, *client.Permit) error {
		cancel()
		return errors.New("signal: killed")
	})

	assert.ErrorContains(t, err, "may or may not have happened")
	f.requireReports(unknown)
}

func TestRun_EffectPanics_ReportsUnknown_AndPanicsOn(t *testing.T) {
	f := start(t, client.Options{})

	assert.PanicsWithValue(t, "boom", func() {
		_, _ = f.client.Run(t.Context(), refund("40"), f.read,
			func(context.Context, *client.Permit) error { panic("boom") })
	})

	f.requireReports(unknown)
}

func TestRun_CallWithinTheEffectIsRefused_IsNotTakenForARefusalOfThisOne(t *testing.T) {
	for name, amount := range map[string]string{"denied": "-1", "needs review": "240"} {
		t.Run(name, func(t *testing.T) {
			f := start(t, client.Options{})
			inner := refund(amount)
			inner.RequestID = "req-2"

			_, err := f.client.Run(t.Context(), refund("40"), f.read, func(context.Context, *client.Permit) error {
				_, err := f.run(inner, client.NoWait())
				return &os.PathError{Op: "second step", Err: err}
			})

			assert.ErrorAs(t, err, new(*client.EffectError))
			assert.ErrorAs(t, err, new(*os.PathError))
			assert.NotErrorAs(t, err, new(*client.DeniedError))
			assert.NotErrorAs(t, err, new(*client.NeedsReviewError))
		})
	}
}

func TestVerify_NamedAttempt_IsReportedByThatName_AndHasNoSecondPermit(t *testing.T) {
	f := start(t, client.Options{})
	verify := func() error {
		_, err := f.client.Verify(t.Context(), refund("1"), f.read, client.NoRequestID(), client.AttemptID("use-1"))
		return err
	}
	require.NoError(t, verify())

	_, err := f.client.Policy.Report(t.Context(), &assentv1.ReportRequest{AttemptId: "use-1", Outcome: succeeded})

	require.NoError(t, err)
	f.requireReports(succeeded)
	assert.ErrorContains(t, verify(), "already_used")
}
