package service_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func TestWaitReview_LargeReview_IsOneCopyUntilItChanges(t *testing.T) {
	s, c := pdptest.Start(t), pdptest.Refund("req-1", 240)
	c.StateJson = `{"status": "paid", "dispute_hold": false, "memo": "` + strings.Repeat("x", 100_000) + `"}`
	runner := s.Runner("bot")
	opened, err := runner.Check(t.Context(), &assentv1.CheckRequest{Call: c})
	require.NoError(t, err)
	id := opened.GetReview().GetId()
	wait := func() *assentv1.Review {
		who := &identity.Principal{ID: "bot", Roles: []identity.Role{identity.Runner}}
		reply, err := s.Service.WaitReview(t.Context(), who,
			&assentv1.WaitReviewRequest{ReviewId: id, Timeout: durationpb.New(1)})
		require.NoError(t, err)
		return reply.GetReview()
	}

	pending := wait()
	assert.Same(t, pending, wait())
	_, err = runner.Cancel(t.Context(), &assentv1.CancelRequest{ReviewId: id})
	require.NoError(t, err)
	assert.Equal(t, approval.Cancelled, wait().GetStatus())
	assert.Equal(t, approval.Pending, pending.GetStatus())
}
