package fault

import (
	"fmt"
	"strings"
	"sync"

	"github.com/anishathalye/porcupine"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
)

// The policy's tools: one is allowed, one needs two people, and one needs a person when over its budget.
const (
	note   = "note"
	refund = "refund"
	credit = "credit"

	budgetCode = "credits"
	budgetMax  = 100
)

func quorum(tool string) int {
	if tool == refund {
		return 2
	}
	return 1
}

// request is one intended effect, with all that was asked and answered about it.
type request struct {
	number  int
	tool    string
	account string
	amount  int

	mu       sync.Mutex
	history  []porcupine.Operation
	attempts int
	checks   int // how many times Check was sent
}

// Long ids make long rows, so that the index is written sooner.
var padding = strings.Repeat("-", 200)

func (r *request) id() string { return fmt.Sprint(r.number, padding) }

func (r *request) attemptID(attempt int) string { return fmt.Sprint(r.number, ".", attempt, padding) }

func (r *request) call() *assentv1.Call {
	return &assentv1.Call{
		RequestId: r.id(),
		Actor:     &assentv1.Actor{Id: "agent"},
		Tool:      r.tool,
		Resource:  fmt.Sprint("invoice-", r.number),
		ArgsJson:  fmt.Sprintf(`{"account": %q, "amount": %d}`, r.account, r.amount),
	}
}

const maxAttempts = 8

func (r *request) newAttempt() (attempt int, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.attempts++
	return r.attempts - 1, r.attempts <= maxAttempts
}

type verb string

const (
	check   verb = "Check"
	verify  verb = "Verify"
	report  verb = "Report"
	cancel  verb = "Cancel"
	approve verb = "Approve"
	reject  verb = "Reject"
	finish  verb = "the end" // of the run, after which nothing more takes effect
)

// question is what one RPC asks about a request.
type question struct {
	verb     verb
	attempt  int
	outcome  assentv1.Outcome
	review   string
	digest   string
	reviewer int
}

// answer is the part of a reply that the checks look at.
type answer struct {
	word     string // one of those below, a deny's code, or a refusal's reason
	review   string
	status   assentv1.ReviewStatus
	permit   string
	replayed bool
}

const (
	allowed     = "allow"
	needsReview = "needs review"
	done        = "done"
	unknown     = "no reply"
)

// line is one operation as a person reads it.
func line(op porcupine.Operation) string {
	return fmt.Sprintf("%12d..%-12d %v -> %v", op.Call, op.Return, describe(op.Input.(question)), op.Output)
}

func describe(q question) string {
	switch q.verb {
	case verify:
		return fmt.Sprintf("Verify(attempt %d)", q.attempt)
	case report:
		return fmt.Sprintf("Report(attempt %d, %s)", q.attempt, q.outcome)
	case approve, reject:
		return fmt.Sprintf("%s(%s, %s)", q.verb, q.review, reviewers[q.reviewer])
	default:
		return fmt.Sprintf("%s(%s)", q.verb, q.review)
	}
}

func (a answer) String() string {
	return fmt.Sprintf("%s review=%s %s permit=%s replayed=%t", a.word, a.review, a.status, a.permit, a.replayed)
}
