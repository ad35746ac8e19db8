package inbox_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func TestLongPoll_PastAPersonsLimit_IsRefused_ButNotAnothers(t *testing.T) {
	s := start(t, func(config *server.Config) { config.Admission.Waiters = 1 })
	lee, kim := signedIn(t, s, "lee"), signedIn(t, s, "kim")
	lee.header.Set("Assent-Seen", lee.get("/").find(`data-version="(\w+)"`))
	polled := make(chan reply)
	go func() { polled <- lee.get("/") }()
	require.Eventually(t, func() bool { return s.Admission.Usage().Waiters == 1 }, time.Minute, time.Millisecond)

	assert.Equal(t, http.StatusTooManyRequests, lee.get("/").status)
	kim.header.Set("Assent-Seen", "unknown")
	assert.Equal(t, http.StatusOK, kim.get("/").status)

	propose(t, s, pdptest.Refund("req-1", 240))
	assert.Equal(t, http.StatusOK, (<-polled).status)
}
