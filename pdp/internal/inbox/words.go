package inbox

import (
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

func capital(text string) string {
	if text == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

var reviewByID = regexp.MustCompile(`review rev_[0-9a-f]+`)

// sentence makes the service's message fit for the page of the review that it is about.
func sentence(message string) string {
	return capital(strings.TrimSuffix(reviewByID.ReplaceAllLiteralString(message, "this review"), ".")) + "."
}

// tone names a status's colour.
func tone(status assentv1.ReviewStatus) string {
	switch status {
	case approval.Pending:
		return "wait"
	case approval.Approved, approval.Used:
		return "good"
	case approval.Rejected:
		return "bad"
	default:
		return "over"
	}
}

// span rounds down, so that nobody thinks they have more time than they do.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return words.Count(int(d/day), "day")
	case d >= 2*time.Hour || d == time.Hour:
		return words.Count(int(d/time.Hour), "hour")
	case d >= time.Minute:
		return words.Count(int(d/time.Minute), "minute")
	default:
		return "under a minute"
	}
}

// deadline says how long a review has, or how long ago it ended.
func deadline(r *assentv1.Review, now time.Time) (text string, at time.Time, soon bool) {
	if ending := r.GetEnding(); ending != nil {
		at = ending.GetTime().AsTime()
		return span(now.Sub(at)) + " ago", at, false
	}
	at = r.GetExpiresAt().AsTime()
	if r.GetStatus() == approval.Approved {
		return span(at.Sub(now)) + " to use it", at, false
	}
	return span(at.Sub(now)) + " left", at, at.Sub(now) < 15*time.Minute
}

func stillNeeded(r *assentv1.Review) string {
	switch {
	case r.GetStatus() != approval.Pending:
		return ""
	case len(r.GetVotes()) > 0:
		return "Needs " + words.Count(r.GetVotesNeeded(), "more approval")
	default:
		return "Needs " + words.Count(r.GetVotesNeeded(), "approval")
	}
}

func clip(text string, width int) string {
	for i := range text {
		if width--; width < 0 {
			return text[:i] + "…"
		}
	}
	return text
}
