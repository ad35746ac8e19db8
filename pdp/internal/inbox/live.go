package inbox

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// liveness lets a page's script ask for it again once it has changed.
type liveness struct {
	address string
	version string
}

func liveAt(address string, reviews ...*assentv1.Review) *liveness {
	sum := sha256.New()
	for _, r := range reviews {
		fmt.Fprintln(sum, r.GetId(), r.GetStatus(), len(r.GetVotes()), r.GetNextReviewId())
	}
	return &liveness{address: address, version: fmt.Sprintf("%.8x", sum.Sum(nil))}
}

const (
	// seenHeader holds the version that the script has.
	seenHeader = "Assent-Seen"
	// longestPoll is shorter than proxies wait, and keeps "time left" fresh.
	longestPoll = 25 * time.Second
	// pollGap makes a burst of changes cost one read.
	pollGap = time.Second
)

// whenChanged holds a request with seenHeader until its page differs from that version. The whole
// handler runs each time, so a person who has lost their session or their right sees no more.
func (d *door) whenChanged(handle handler) handler {
	return func(v *visit) (*page, error) {
		seen := v.Header.Get(seenHeader)
		if seen == "" || v.Method != http.MethodGet {
			return handle(v)
		}
		timeout := time.After(longestPoll)
		for last := false; ; v.now = d.Service.Now() {
			changed, done := d.Service.Watch(v.PathValue("id")) // with no id, any review
			gap := time.After(pollGap)
			p, err := handle(v)
			if err != nil || last || p.live == nil || p.live.version != seen {
				done()
				return p, err
			}
			select {
			case <-changed:
				<-gap
			case <-timeout:
				last = true
			case <-d.Service.Draining():
				last = true
			case <-v.Context().Done():
				last = true
			}
			done()
		}
	}
}
