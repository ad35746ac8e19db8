package notify

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRecordTry_Waits_HaveJitterBelowTheirBackoff(t *testing.T) {
	now, waits := time.Now(), map[time.Duration]bool{}
	for range 20 {
		p := &progress{}
		for range 4 {
			p.recordTry(0, now, failureOf(&http.Response{StatusCode: http.StatusBadGateway}, ""), now)
		}
		wait := p.PauseEnd.Sub(now)
		assert.InDelta(t, 7, wait.Seconds(), 1)
		assert.Equal(t, p.PauseEnd, p.Retries[0].At)
		waits[wait] = true
	}
	assert.Greater(t, len(waits), 10)
}

func TestRecordTry_Gone_StopsEverySenderForGood_AndKeepsTheMessage(t *testing.T) {
	now, p := time.Now(), &progress{}
	p.recordTry(0, now, failureOf(&http.Response{StatusCode: http.StatusGone}, ""), now)
	assert.False(t, p.maySend("any", now.Add(365*24*time.Hour)))
	assert.Len(t, p.Retries, 1)
}

func TestPost_Refused_KeepsSlacksWordAndNoOtherText(t *testing.T) {
	for _, c := range []struct {
		slack        bool
		answer, want string
	}{
		{true, "channel_not_found\n", " (channel_not_found)"},
		{true, "no route for /services/secretpart", ""},
		{true, "secretpart", ""},
		{false, "channel_not_found", ""},
	} {
		endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, c.answer, http.StatusNotFound)
		}))
		d := &Destination{slack: c.slack, url: endpoint.URL + "/services/secretpart"}
		f := d.post(t.Context(), endpoint.Client(), 0, message{})
		assert.Equal(t, "the endpoint answered 404 Not Found"+c.want, f.cause)
		endpoint.Close()
	}
}
