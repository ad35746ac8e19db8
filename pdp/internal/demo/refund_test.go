package demo

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const allRefunds = `SELECT * FROM refunds`

func TestRefund_Approved_IsPaidOnceUnderItsPermit(t *testing.T) {
	r := rehearse(t)
	require.NoError(t, r.refundOnce(t.Context()))

	assert.Equal(t, []string{r.usedPermit("refund-1") + " invoice-42 240"}, r.rows(r.billing, allRefunds))
	assert.Equal(t, []string{"needs review", "vote", "allow", "succeeded", "deny"}, r.plot("refund-1"))
}

func TestRefund_OtherCallAfterApproval_PaysNothing(t *testing.T) {
	for name, play := range map[string]func(*stage, context.Context) error{
		"amount": (*stage).refundMore, "invoice": (*stage).refundAnotherInvoice, "agent": (*stage).refundByAnotherAgent,
	} {
		t.Run(name, func(t *testing.T) {
			r := rehearse(t)
			require.NoError(t, play(r.stage, t.Context()))
			assert.Empty(t, r.rows(r.billing, allRefunds))
		})
	}
}

func TestRefund_ToolOffTheAllowlist_KeepsTheCustomer(t *testing.T) {
	r := rehearse(t)
	require.NoError(t, r.deleteCustomer(t.Context()))
	assert.Equal(t, []string{"customer-7"}, r.rows(r.billing, `SELECT * FROM customers`))
}

func TestRefund_MalformedAmount_PaysNothingAndNamesTheField(t *testing.T) {
	r := rehearse(t)
	require.NoError(t, r.refundMalformed(t.Context()))

	assert.Empty(t, r.rows(r.billing, allRefunds))
	assert.Equal(t, 5, strings.Count(r.script.String(), "args.amount"))
	assert.Contains(t, r.script.String(), "args.Amount")
}

func TestBilling_WriteSentTwiceWithOneKey_LandsOnce(t *testing.T) {
	r := rehearse(t)
	post := func(key string) int {
		got, err := r.billing.send(t.Context(), http.MethodPost, "/invoices/invoice-42/refunds",
			http.Header{"If-Match": {etag(1)}, "Idempotency-Key": {key}}, []byte(`{"amount": 40}`))
		require.NoError(t, err)
		return got.status
	}

	assert.Equal(t, []int{201, 200, 412, 428}, []int{post("a"), post("a"), post("b"), post("")})
	assert.Equal(t, []string{"a invoice-42 40"}, r.rows(r.billing, allRefunds))
}
