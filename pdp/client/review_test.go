package client_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func TestRun_StateChangesDuringReview_NeedsAnotherApproval(t *testing.T) {
	f := start(t, client.Options{})
	var reviews []*assentv1.Review

	result, err := f.run(refund("240"), client.OnReview(func(review *assentv1.Review) {
		assert.Empty(t, f.permits)
		reviews = append(reviews, review)
		f.approve(review)
		f.hold = true
	}))

	require.NoError(t, err)
	require.Len(t, reviews, 2)
	assert.Equal(t, "state.dispute_hold", reviews[1].GetChanges()[0].GetField())
	assert.Equal(t, reviews[1].GetId(), result.Permit.Review.GetId())
	assert.Len(t, f.permits, 1)
}

func TestRun_Rejected_GivesTheRationale(t *testing.T) {
	f := start(t, client.Options{})

	_, err := f.run(refund("240"), client.OnReview(func(review *assentv1.Review) {
		_, err := f.server.Reviewer("lee").Reject(t.Context(),
			&assentv1.RejectRequest{ReviewId: review.GetId(), Rationale: "Refunded by phone."})
		require.NoError(t, err)
	}))

	assert.ErrorContains(t, err, "Refunded by phone")
	assert.ErrorContains(t, err, "That is final")
	assert.Empty(t, f.permits)
}

func TestRun_NobodyAnswers_EndsWithTheReview(t *testing.T) {
	f := start(t, client.Options{})

	_, err := f.run(refund("240"), client.OnReview(func(*assentv1.Review) { f.server.Advance(25 * time.Hour) }))

	var denied *client.DeniedError
	require.ErrorAs(t, err, &denied)
	assert.True(t, denied.Has("review_expired"), err)
	assert.ErrorContains(t, err, "Nobody answered in time")
}

func TestRun_NoWait_ResumesFromAnotherClient(t *testing.T) {
	f := start(t, client.Options{})
	call := refund("240")
	call.RequestID = ""

	_, err := f.run(call, client.NoWait())
	var waiting *client.NeedsReviewError
	require.ErrorAs(t, err, &waiting)
	assert.ErrorContains(t, err, waiting.Review.GetId())
	f.approve(waiting.Review)

	call.RequestID = waiting.RequestID
	permit, err := f.dial(client.Options{}).Verify(t.Context(), call, f.read, client.NoWait())
	require.NoError(t, err)
	f.requireReports()
	require.NoError(t, f.dial(client.Options{}).Report(t.Context(), permit.GetId(), nil))
	f.requireReports(succeeded)
}

func TestRun_CancelledWhileWaiting_NamesTheReview(t *testing.T) {
	f := start(t, client.Options{})
	ctx, cancel := context.WithCancel(t.Context())

	_, err := f.client.Run(ctx, refund("240"), f.read, f.returning(),
		client.OnReview(func(*assentv1.Review) { cancel() }))

	assert.ErrorAs(t, err, new(*client.NeedsReviewError))
	assert.ErrorIs(t, err, context.Canceled)
}

func TestRun_Edited_RunsTheEditWithItsSecretRestored(t *testing.T) {
	for _, resumed := range []bool{false, true} {
		t.Run(map[bool]string{false: "waiting", true: "resumed"}[resumed], func(t *testing.T) {
			f := start(t, client.Options{})
			f.server.Push(pdptest.Rego(`allow := true
review contains {"code": "always", "message": "Look."}
editable contains {"field": "args.size"}`,
				`resize: {args: {properties: {size: {type: integer}, key: {writeOnly: true}}}}`))
			call := client.Call{
				RequestID: "req-1", Actor: client.Actor{ID: "a"}, Tool: "resize",
				Args: json.RawMessage(`{"size": 9, "key": "hunter2"}`),
			}
			edit := client.OnReview(func(review *assentv1.Review) {
				var shown struct{ Key string }
				require.NoError(t, json.Unmarshal([]byte(review.GetCall().GetArgsJson()), &shown))
				require.NotEqual(t, "hunter2", shown.Key)
				f.vote(review, `{"size": 9007199254740993, "key": "`+shown.Key+`"}`)
			})
			if resumed {
				_, err := f.run(call, edit, client.NoWait())
				require.ErrorAs(t, err, new(*client.NeedsReviewError))
			}

			result, err := f.run(call, edit)

			require.NoError(t, err)
			assert.True(t, result.Permit.Edited)
			require.Len(t, f.permits, 1)
			assert.Equal(t, `{"key":"hunter2","size":9007199254740993}`, string(f.permits[0].Args))
		})
	}
}

func TestRun_NoRequestID_SameCallAfterApproval_RunsOnce(t *testing.T) {
	f := start(t, client.Options{})
	waiting := func() *assentv1.Review {
		_, err := f.run(refund("240"), client.NoRequestID(), client.NoWait())
		var needs *client.NeedsReviewError
		require.ErrorAs(t, err, &needs)
		require.Empty(t, needs.RequestID)
		return needs.Review
	}
	first := waiting()
	require.Equal(t, first.GetId(), waiting().GetId())
	f.approve(first)

	_, err := f.run(refund("240"), client.NoRequestID(), client.NoWait())
	require.NoError(t, err)
	require.NotEqual(t, first.GetId(), waiting().GetId())
	require.Len(t, f.permits, 1)
}

func TestRun_NoRequestID_EndedWhileWaiting_IsDenied(t *testing.T) {
	for code, end := range map[string]func(*fixture, string) error{
		"rejected": func(f *fixture, id string) error {
			f.hold = false // the facts differ, so the server would open another review
			_, err := f.server.Reviewer("lee").Reject(f.Context(),
				&assentv1.RejectRequest{ReviewId: id, Rationale: "No."})
			return err
		},
		"cancelled": func(f *fixture, id string) error {
			_, err := f.client.Policy.Cancel(f.Context(), &assentv1.CancelRequest{ReviewId: id})
			return err
		},
	} {
		t.Run(code, func(t *testing.T) {
			f := start(t, client.Options{})
			f.hold = true
			reviews := 0
			_, err := f.run(refund("240"), client.NoRequestID(), client.OnReview(func(review *assentv1.Review) {
				reviews++
				require.Equal(t, 1, reviews)
				require.NoError(t, end(f, review.GetId()))
			}))
			var denied *client.DeniedError
			require.ErrorAs(t, err, &denied)
			require.True(t, denied.Has(code), "%v", err)
		})
	}
}
