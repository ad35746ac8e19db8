package service

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
	"google.golang.org/grpc/codes"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// flush lets a reader see the checks that were answered a moment ago. If it fails, what is in the
// log can still be read.
func (s *Service) flush(ctx context.Context) { _ = s.ledger.Flush(ctx) }

// ListEvents reads the log, oldest first.
func (s *Service) ListEvents(
	ctx context.Context, who *identity.Principal, req *assentv1.ListEventsRequest,
) (*assentv1.ListEventsResponse, error) {
	if err := s.authorize(who, identity.Auditor, req); err != nil {
		return nil, err
	}
	s.flush(ctx)
	if req.GetWait() {
		if err := s.awaitEntry(ctx, req.GetStartIndex()); err != nil {
			return nil, err
		}
	}
	head, err := s.ledger.Head(ctx)
	if err != nil {
		return nil, err
	}
	size := head.GetSize()
	span := ledger.Span{From: req.GetStartIndex(), To: size, Limit: cmp.Or(int(req.GetPageSize()), 100)}
	if req.GetSince() != nil {
		first, err := s.ledger.IndexAt(ctx, req.GetSince().AsTime(), size)
		if err != nil {
			return nil, err
		}
		span.From = max(span.From, first)
	}
	if req.GetUntil() != nil {
		if span.To, err = s.ledger.IndexAt(ctx, req.GetUntil().AsTime(), size); err != nil {
			return nil, err
		}
	}
	page, err := s.ledger.Events(ctx, span, eventFilter(req))
	if err != nil {
		return nil, err
	}
	more := page.Next < span.To
	if !more {
		page.Next = max(page.Next, size) // what lies past `until` has been looked at too
	}
	return &assentv1.ListEventsResponse{Events: page.Events, NextIndex: page.Next, More: more, LogSize: size}, nil
}

func (s *Service) awaitEntry(ctx context.Context, index int64) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	err := s.ledger.Await(ctx, index)
	if err != nil && s.life.Err() != nil {
		return errDraining
	}
	return err
}

func eventFilter(req *assentv1.ListEventsRequest) func(*assentv1.Event) bool {
	if req.GetActor()+req.GetTool()+req.GetReason() == "" &&
		req.GetDecision() == assentv1.Decision_DECISION_UNSPECIFIED {
		return nil
	}
	gives := func(reasons []*assentv1.Reason) bool {
		return slices.ContainsFunc(reasons, func(r *assentv1.Reason) bool { return r.GetCode() == req.GetReason() })
	}
	return func(e *assentv1.Event) bool {
		return unsetOr(req.GetActor(), e.GetActor()) && unsetOr(req.GetTool(), e.GetTool()) &&
			unsetOr(req.GetDecision(), e.GetDecided().GetDecision()) &&
			(req.GetReason() == "" || gives(e.GetDecided().GetReasons()) ||
				gives(e.GetReviewEnded().GetEnding().GetReasons()))
	}
}

func unsetOr[T comparable](wanted, found T) bool { return cmp.Or(wanted, found) == found }

// tracePage is how many entries GetTrace gives at once.
const tracePage = 1000

// GetTrace reads the entries about one request.
func (s *Service) GetTrace(
	ctx context.Context, who *identity.Principal, req *assentv1.GetTraceRequest,
) (*assentv1.GetTraceResponse, error) {
	if err := s.authorize(who, identity.Auditor, req); err != nil {
		return nil, err
	}
	s.flush(ctx)
	trace, err := s.findTrace(ctx, req)
	if err != nil {
		return nil, err
	}
	events, earlier, err := s.ledger.ReadTrace(ctx, trace, tracePage)
	if err != nil {
		return nil, err
	}
	places := make([]string, len(earlier))
	for i, place := range earlier {
		places[i] = strconv.FormatInt(place, 10)
	}
	return &assentv1.GetTraceResponse{Events: events, NextPageToken: strings.Join(places, ".")}, nil
}

func (s *Service) findTrace(ctx context.Context, req *assentv1.GetTraceRequest) (ledger.Trace, error) {
	switch {
	case req.GetPageToken() != "":
		return s.resumeTrace(ctx, req.GetPageToken())
	case req.GetPermitId() != "":
		return s.ledger.TraceOfPermit(ctx, req.GetPermitId())
	case req.GetReviewId() != "":
		r, err := s.ledger.Review(ctx, req.GetReviewId())
		if err != nil {
			return nil, err
		}
		return s.ledger.TraceOfReview(ctx, r)
	default:
		trace, err := s.ledger.TraceOfRequestID(ctx, req.GetRequestId())
		if err == nil && len(trace) == 0 {
			err = newError(codes.NotFound, "REQUEST_NOT_FOUND", "there is no request %+q", req.GetRequestId())
		}
		return trace, err
	}
}

func (s *Service) resumeTrace(ctx context.Context, token string) (trace ledger.Trace, _ error) {
	head, err := s.ledger.Head(ctx)
	if err != nil {
		return nil, err
	}
	for text := range strings.SplitSeq(token, ".") {
		place, err := strconv.ParseInt(text, 10, 64)
		if err != nil || place > head.GetSize() {
			return nil, errPageToken
		}
		trace = append(trace, place)
	}
	return trace, nil
}

// GetBudget says how much of a budget is used.
func (s *Service) GetBudget(
	ctx context.Context, who *identity.Principal, req *assentv1.GetBudgetRequest,
) (*assentv1.GetBudgetResponse, error) {
	if err := s.authorize(who, identity.Auditor, req); err != nil {
		return nil, err
	}
	key := norm.NFC.String(req.GetKey()) // the form in which a policy's keys are charged
	var windows []*assentv1.BudgetUse
	err := s.ledger.Do(ctx, ledger.Command{Lane: ledger.ForEndings, DeferLog: true, Apply: func(tx *ledger.Tx) error {
		windows = tx.BudgetUse(req.GetCode(), key)
		return nil
	}})
	if err != nil {
		return nil, err
	}
	return &assentv1.GetBudgetResponse{Windows: windows}, nil
}
