package inbox

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

type cardView struct {
	*assentv1.Review
	history   []moment
	truncated bool
	edits     []edit
	voted     bool // by this visitor

	// After an answer that failed, what was typed and why.
	rationale string
	refusal   *problem
}

func (d *door) readCard(v *visit) (*cardView, error) {
	got, err := d.Service.GetReview(v.Context(), v.who, &assentv1.GetReviewRequest{ReviewId: v.PathValue("id")})
	if err != nil {
		return nil, err
	}
	r := got.GetReview()
	return &cardView{
		Review: r, history: historyOf(r.GetId(), got.GetTrace()), truncated: got.GetTraceTruncated(), edits: editsOf(r),
		voted: hasVoted(r, v.who),
	}, nil
}

func hasVoted(r *assentv1.Review, who *identity.Principal) bool {
	return slices.ContainsFunc(r.GetVotes(), func(vote *assentv1.Vote) bool { return strings.EqualFold(vote.GetReviewer(), who.ID) })
}

func (c *cardView) page(v *visit) *page {
	return &page{title: "Review", body: cardBody(v, c), live: liveAt(reviewAddress(c.GetId()), c.Review)}
}

func (d *door) card(v *visit) (*page, error) {
	c, err := d.readCard(v)
	if err != nil {
		return nil, err
	}
	return c.page(v), nil
}

// answer takes the card's form. If that is refused, the card comes back with all that was typed.
func (d *door) answer(v *visit) (*page, error) {
	c, err := d.readCard(v)
	if err != nil {
		return nil, err
	}
	c.rationale = strings.TrimSpace(typed(v.PostForm.Get("rationale")))
	for i := range c.edits {
		c.edits[i].read(v.PostForm)
	}
	answered, err := d.send(v, c)
	if err != nil {
		c.refusal = d.problemOf(err)
		p := c.page(v)
		p.status = c.refusal.status
		return p, nil
	}
	return &page{redirect: v.link(reviewAddress(answered.GetId()))}, nil
}

func (d *door) send(v *visit, c *cardView) (*assentv1.Review, error) {
	for _, values := range v.PostForm {
		if !utf8.ValidString(values[0]) {
			return nil, badAnswer("The form's text is not UTF-8.")
		}
	}
	if c.rationale == "" {
		return nil, badAnswer("Give a reason for your answer.")
	}
	switch v.PostForm.Get("answer") {
	case "approve":
		args, err := editedArgs(c.GetCall().GetArgsJson(), c.edits)
		if err != nil {
			return nil, err
		}
		resp, err := d.Service.Approve(v.Context(), v.who, &assentv1.ApproveRequest{
			ReviewId: c.GetId(), Digest: v.PostForm.Get("digest"), Rationale: c.rationale, ArgsJson: args,
		})
		return resp.GetReview(), err
	case "reject":
		resp, err := d.Service.Reject(v.Context(), v.who, &assentv1.RejectRequest{ReviewId: c.GetId(), Rationale: c.rationale})
		return resp.GetReview(), err
	default:
		return nil, badAnswer("Choose Approve or Reject.")
	}
}

func badAnswer(message string) error {
	return &problem{status: http.StatusBadRequest, message: message}
}

// typed undoes what a browser does to a form's line breaks.
func typed(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func (c *cardView) mayApprove() bool { return c.GetStatus() == approval.Pending && !c.voted }

func (c *cardView) mayReject() bool { return c.GetEnding() == nil }

func (c *cardView) offersChoices() bool {
	return slices.ContainsFunc(c.edits, func(e edit) bool { return e.options != nil })
}

// standing says in a sentence or two where the review stands, unless it is waiting for this visitor.
func (c *cardView) standing() (headline, detail string) {
	by := c.GetEnding().GetBy()
	switch c.GetStatus() {
	case approval.Approved:
		return "Approved.", "The agent may now run this exact call, once."
	case approval.Used:
		return "Approved and used.", "The runner was given its one permit."
	case approval.Rejected:
		return "Rejected by " + by + ".", "The call will not run."
	case approval.Expired:
		return "This review has expired.", "It can no longer be approved or used."
	case approval.Cancelled:
		return "The runner withdrew this request.", "There is nothing to answer."
	case approval.Superseded:
		if by != "" {
			return "This card is out of date.", by + " edited the call."
		}
		return "This card is out of date.", "Something that it depended on has changed, so it can no longer be approved or used."
	}
	if c.voted {
		return "Your approval is recorded.", "It needs " + words.Count(c.GetVotesNeeded(), "more approval") + "."
	}
	return "", ""
}

// otherReasons are those that no requirement gives: why the review before this one ended.
func (c *cardView) otherReasons() []*assentv1.Reason {
	return slices.DeleteFunc(slices.Clone(c.GetReasons()), func(reason *assentv1.Reason) bool {
		return slices.ContainsFunc(c.GetRequirements(), func(r *assentv1.Requirement) bool { return r.GetReason().GetCode() == reason.GetCode() })
	})
}

func approvers(requirement *assentv1.Requirement, actor *assentv1.Actor) string {
	if len(requirement.GetApprovers()) == 0 {
		return "any reviewer"
	}
	var names []string
	for _, name := range requirement.GetApprovers() {
		if group, ok := strings.CutPrefix(name, "group:"); ok {
			names = append(names, "the group "+group)
		} else if user, ok := strings.CutPrefix(name, "user:"); ok {
			names = append(names, user)
		} else {
			names = append(names, actor.GetOnBehalfOf()+" (the requester)")
		}
	}
	return strings.Join(names, " or ")
}

func tally(requirement *assentv1.Requirement) string {
	return strconv.Itoa(len(requirement.GetApprovedBy())) + " of " + strconv.Itoa(max(int(requirement.GetQuorum()), 1))
}
