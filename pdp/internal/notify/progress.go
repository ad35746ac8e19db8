package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	ledgerv2 "github.com/assent-pdp/assent/gen/assent/ledger/v2"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

const (
	notePrefix = "webhook/"

	// A failure pauses the whole destination, and delays the failed message by at least as long. So a short outage
	// keeps messages in order, and later messages overtake one only when its delay exceeds maxPause.
	maxPause     = 30 * time.Second
	maxRetryWait = 5 * time.Minute
	// maxRetries limits how many failed messages are tracked. Later messages wait in the log.
	maxRetries = 64

	// A message is given up on after maxRefusals refusals, or once it is a day old and has failed that many times.
	maxRefusals = 10
	giveUpAfter = 24 * time.Hour
)

// progress is one destination's delivery state, which servers share through the ledger. Its times are by the
// ledger's clock.
type progress struct {
	// Route is here so that any server can count what is undelivered.
	Route route `json:"route"`
	// Cursor is the first entry that has not been tried.
	Cursor  int64   `json:"cursor"`
	Retries []retry `json:"retries,omitempty"` // oldest first

	// Only Sender may send, until LeaseEnd.
	Sender   string    `json:"sender,omitempty"`
	LeaseEnd time.Time `json:"lease_end,omitzero"`

	Failures int       `json:"failures,omitempty"` // since the last delivery
	PauseEnd time.Time `json:"pause_end,omitzero"`
	// Stopped says that the endpoint answered 410. Messages wait in the log until a server starts.
	Stopped bool `json:"stopped,omitempty"`

	GivenUp     int64     `json:"given_up,omitempty"`
	LastError   string    `json:"last_error,omitempty"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
	// RemovedAt is when a server started with a file that lacks this destination.
	RemovedAt time.Time `json:"removed_at,omitzero"`

	// ClockOffset is the sum of the clock's jumps, negated and in microseconds, when these times were written.
	ClockOffset int64 `json:"clock_offset,omitempty"`
}

// followClock moves the times with the clock's jumps, so that no wait grows and no message ages by one.
func (p *progress) followClock(clock *ledgerv2.Clock) {
	by := time.Duration(p.ClockOffset-clock.GetWindowOffset()) * time.Microsecond
	p.ClockOffset = clock.GetWindowOffset()
	times := []*time.Time{&p.LeaseEnd, &p.PauseEnd, &p.LastErrorAt, &p.RemovedAt}
	for i := range p.Retries {
		times = append(times, &p.Retries[i].Time, &p.Retries[i].At)
	}
	for _, t := range times {
		if !t.IsZero() {
			*t = t.Add(by)
		}
	}
}

// retry is a message that has failed.
type retry struct {
	Index    int64     `json:"index"`
	Time     time.Time `json:"time"` // of its entry
	Failures int       `json:"failures"`
	Refusals int       `json:"refusals,omitempty"`
	At       time.Time `json:"at"`
}

func (p *progress) maySend(sender string, now time.Time) bool {
	return !p.Stopped && !now.Before(p.PauseEnd) && (p.Sender == sender || !now.Before(p.LeaseEnd))
}

func (p *progress) retryOf(index int64) int {
	return slices.IndexFunc(p.Retries, func(r retry) bool { return r.Index == index })
}

// isDue reports whether an entry's message is undelivered and may be sent now.
func (p *progress) isDue(index int64, now time.Time) bool {
	i := p.retryOf(index)
	return index >= p.Cursor || (i >= 0 && !now.Before(p.Retries[i].At))
}

// recordTry records one try, which delivered the message if f is nil.
func (p *progress) recordTry(index int64, logged time.Time, f *failure, now time.Time) (gaveUp bool) {
	if logged.After(now) { // by a clock that was ahead
		logged = now
	}
	if index >= p.Cursor {
		p.Cursor, p.Retries = index+1, append(p.Retries, retry{Index: index, Time: logged})
	}
	i := p.retryOf(index)
	if i < 0 {
		return false
	}
	if f == nil {
		p.Retries, p.Failures = slices.Delete(p.Retries, i, i+1), 0
		return false
	}
	r := &p.Retries[i]
	p.Failures++
	r.Failures++
	if f.refused {
		r.Refusals++
	}
	p.LastError, p.LastErrorAt = f.cause, now
	if f.gone {
		p.Stopped = true
		return false
	}
	p.PauseEnd = now.Add(max(backoff(p.Failures, maxPause, f.jitter), f.retryAfter))
	r.At = now.Add(backoff(r.Failures, maxRetryWait, f.jitter))
	gaveUp = r.Refusals >= maxRefusals || (r.Failures >= maxRefusals && now.Sub(r.Time) >= giveUpAfter)
	if gaveUp {
		p.giveUp(index)
	}
	return gaveUp
}

func (p *progress) giveUp(index int64) {
	if i := p.retryOf(index); i >= 0 {
		p.Retries = slices.Delete(p.Retries, i, i+1)
		p.GivenUp++
	}
}

func backoff(failures int, most time.Duration, jitter float64) time.Duration {
	return time.Duration((1 - jitter) * float64(min(time.Second<<min(failures-1, 16), most)))
}

func decodeProgress(note []byte, clock *ledgerv2.Clock) (*progress, error) {
	p := &progress{}
	if err := json.Unmarshal(note, p); err != nil {
		return nil, fmt.Errorf("a destination's stored progress is damaged: %w", err)
	}
	p.followClock(clock)
	return p, nil
}

func readProgress(ctx context.Context, l *ledger.Ledger, name string) (*progress, error) {
	note, err := l.Note(ctx, notePrefix+name)
	if err != nil {
		return nil, err
	}
	return decodeProgress(note, l.LastHead().GetClock())
}

// readAllProgress gives the destinations that have not been removed, by name.
func readAllProgress(ctx context.Context, l *ledger.Ledger) (map[string]*progress, error) {
	rows, err := l.ScanNotes(ctx, notePrefix, approval.After(notePrefix), math.MaxInt32)
	if err != nil {
		return nil, err
	}
	all := map[string]*progress{}
	for _, row := range rows {
		p, err := decodeProgress(row.Value, l.LastHead().GetClock())
		if err != nil {
			return nil, err
		}
		if p.RemovedAt.IsZero() {
			all[strings.TrimPrefix(row.Key, notePrefix)] = p
		}
	}
	return all, nil
}

// editProgress commits an edit, unless it changes nothing. A new destination starts at the log's end.
func editProgress(ctx context.Context, l *ledger.Ledger, name string, edit func(*progress, *ledger.Tx)) error {
	return l.Do(ctx, ledger.Command{Lane: ledger.ForEndings, Apply: func(tx *ledger.Tx) (err error) {
		p, before := &progress{Cursor: tx.Head().GetSize()}, tx.Notes.Get(notePrefix+name)
		if before != nil {
			if p, err = decodeProgress(before, tx.Clock); err != nil {
				return err
			}
		}
		edit(p, tx)
		p.ClockOffset = tx.Clock.GetWindowOffset() // for one that is new
		after, err := json.Marshal(p)
		if err == nil && !slices.Equal(before, after) {
			tx.Notes.Put(notePrefix+name, after)
		}
		return err
	}})
}
