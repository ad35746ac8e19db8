package inbox

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/present"
	"github.com/assent-pdp/assent/pdp/internal/words"
)

const pageSize = 25

var statuses = []assentv1.ReviewStatus{
	approval.Pending,
	approval.Approved,
	approval.Used,
	approval.Rejected,
	approval.Expired,
	approval.Superseded,
	approval.Cancelled,
}

type inboxView struct {
	status      assentv1.ReviewStatus
	tool, actor string
	from, next  string // page tokens
	reviews     []*assentv1.Review
}

func (a *app) inbox(req *request) (*page, error) {
	if !req.who.Has(identity.Reviewer) {
		return &page{title: "Inbox", body: noInbox(req)}, nil
	}
	query := req.URL.Query()
	status := words.FromFlag[assentv1.ReviewStatus](cmp.Or(query.Get("status"), "pending"))
	if !slices.Contains(statuses, status) {
		return nil, &problem{http.StatusBadRequest, "There is no such status", "Go to the inbox and choose one there."}
	}
	view := inboxView{
		status: status,
		tool:   strings.TrimSpace(query.Get("tool")),
		actor:  strings.TrimSpace(query.Get("actor")),
		from:   query.Get("from"),
	}
	list, err := a.Service.ListReviews(req.Context(), req.who, &assentv1.ListReviewsRequest{
		Status: view.status, Tool: view.tool, Actor: view.actor, PageSize: pageSize, PageToken: view.from,
	})
	if err != nil {
		return nil, err
	}
	view.reviews, view.next = list.GetReviews(), list.GetNextPageToken()
	live := liveAt(view.address(view.status, view.from), view.reviews...)
	return &page{title: "Inbox", body: inboxBody(req, view), live: live}, nil
}

// address gives a page of the inbox with the same filters.
func (view inboxView) address(status assentv1.ReviewStatus, from string) string {
	query := url.Values{"status": {words.Flag(status)}, "tool": {view.tool}, "actor": {view.actor}, "from": {from}}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return "/?" + query.Encode()
}

func (view inboxView) filtered() bool { return view.tool != "" || view.actor != "" }

func reviewAddress(id string) string { return "/reviews/" + url.PathEscape(id) }

// preview gives the start of a call's args, for a row of the list. The card has them in full.
func preview(c *assentv1.Call) string {
	const width = 120
	args, _ := present.Decode(c.GetArgsJson()).(call.Object)
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(args))[:min(len(args), width)] {
		parts = append(parts, clip(key, width)+": "+clip(withoutMasks(args[key]), width))
	}
	return clip(strings.Join(parts, ", "), width)
}
