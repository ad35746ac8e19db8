package fault

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// These are the steps of the tests that meet one fault at a known moment.

const alreadyUsed = "already_used"

func noteOf(number int) *request   { return &request{number: number, tool: note} }
func refundOf(number int) *request { return &request{number: number, tool: refund} }

// verify makes a new attempt.
func (r *replica) verify(q *request) (*assentv1.VerifyResponse, error) {
	return assentv1.NewPolicyServiceClient(r.conn.Load()).Verify(r.cluster.as(r.cluster.t.Context(), runner),
		&assentv1.VerifyRequest{Call: q.call(), AttemptId: rand.Text()})
}

func (r *replica) requireAnswer(word string, q *request) *assentv1.VerifyResponse {
	t := r.cluster.t
	t.Helper()
	reply, err := r.verify(q)
	require.NoError(t, err)
	require.Equal(t, word, wordOf(reply), "%s %d: %v", q.tool, q.number, reply.GetReasons())
	return reply
}

func (r *replica) vote(reviewer string, review *assentv1.Review) error {
	_, err := assentv1.NewReviewServiceClient(r.conn.Load()).Approve(r.cluster.as(r.cluster.t.Context(), reviewer),
		&assentv1.ApproveRequest{ReviewId: review.GetId(), Digest: review.GetDigest(), Rationale: "it is owed"})
	return err
}

// approve opens a refund's review, and has the first two reviewers approve it.
func (r *replica) approve(q *request) {
	review := r.requireAnswer(needsReview, q).GetReview()
	for _, reviewer := range reviewers[:2] {
		require.NoError(r.cluster.t, r.vote(reviewer, review))
	}
}

func (r *replica) readiness() string {
	reply, err := http.Get("http://" + r.HTTPAddr + "/readyz")
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return fmt.Sprint(reply.StatusCode, " ", string(body))
}

func (r *replica) awaitReadiness(pattern string) {
	r.cluster.t.Helper()
	require.EventuallyWithT(r.cluster.t, func(t *assert.CollectT) { assert.Regexp(t, pattern, r.readiness()) },
		patience, 10*time.Millisecond)
}

// requireBehind takes a request whose permit the store has lost.
func (c *cluster) requireBehind(lost *request) {
	c.t.Helper()
	for _, r := range c.replicas {
		_, err := r.verify(lost)
		require.Error(c.t, err)
		r.awaitReadiness("(?s)^503 .*assent ledger accept-loss")
		_, err = r.verify(lost)
		require.Error(c.t, err)
	}
}

// acceptLoss takes a request whose permit the store has kept, and one whose approval it has kept.
func (c *cluster) acceptLoss(used, approved *request) {
	c.t.Helper()
	c.runLedger("accept-loss")
	for _, r := range c.replicas {
		r.awaitReadiness("^200")
		r.requireAnswer(alreadyUsed, used)
		r.requireAnswer(needsReview, approved)
	}
	c.runLedger("check")
}
