package service_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/approval"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

const (
	allow       = approval.Allow
	needsReview = approval.NeedsReview
	deny        = approval.Deny

	succeeded   = assentv1.Outcome_OUTCOME_SUCCEEDED
	failed      = assentv1.Outcome_OUTCOME_FAILED
	notExecuted = assentv1.Outcome_OUTCOME_NOT_EXECUTED
	conflict    = assentv1.Outcome_OUTCOME_CONFLICT
	unknown     = assentv1.Outcome_OUTCOME_UNKNOWN
)

var refund = pdptest.Refund

// gate is a server with a stopped clock, a runner, and the reviewer lee.
type gate struct {
	*pdptest.Server
	t       *testing.T
	runner  assentv1.PolicyServiceClient
	lee     assentv1.ReviewServiceClient
	auditor assentv1.AuditServiceClient
}

func start(t *testing.T, options ...func(*server.Config)) *gate {
	t.Parallel()
	onTestDatabase := func(c *server.Config) { c.Database = newDatabase(t) }
	return connect(t, pdptest.Start(t, append([]func(*server.Config){pdptest.Frozen, onTestDatabase}, options...)...))
}

// newDatabase gives no URL, and so SQLite, unless the build tag "full" puts every test on PostgreSQL.
var newDatabase = func(*testing.T) string { return "" }

func connect(t *testing.T, s *pdptest.Server) *gate {
	return &gate{Server: s, t: t, runner: s.Runner("runner"), lee: s.Reviewer("lee"), auditor: s.Auditor()}
}

// Schemas for the rules that read more than a refund has.
const (
	withOwner = `create_refund: {state: {properties: {status: {type: string}, owner: {type: string}}}}`
	withHold  = `create_refund: {args: {required: [amount]}, state: {properties: {hold: {}}}}`
	withSpeed = `create_refund: {
		args: {required: [amount], properties: {amount: {type: number}, speed: {type: string}}},
		state: {properties: {status: {type: string}, dispute_hold: {type: boolean}}}}`
)

func startWith(t *testing.T, rules string, schemas ...string) *gate {
	g := start(t)
	g.Push(pdptest.Rego(rules, schemas...))
	return g
}

func (g *gate) check(c *assentv1.Call) *assentv1.CheckResponse {
	g.t.Helper()
	resp, err := g.runner.Check(g.t.Context(), &assentv1.CheckRequest{Call: c})
	require.NoError(g.t, err)
	return resp
}

func (g *gate) verify(c *assentv1.Call) *assentv1.VerifyResponse {
	g.t.Helper()
	return g.attempt(c, "")
}

func (g *gate) attempt(c *assentv1.Call, id string) *assentv1.VerifyResponse {
	g.t.Helper()
	resp, err := g.runner.Verify(g.t.Context(), &assentv1.VerifyRequest{Call: c, AttemptId: id})
	require.NoError(g.t, err)
	require.Equal(g.t, resp.GetDecision() == allow, resp.GetPermit() != nil,
		"a permit comes with an allow, and only then")
	return resp
}

func (g *gate) open(c *assentv1.Call) *assentv1.Review {
	g.t.Helper()
	resp := g.check(c)
	require.Equal(g.t, needsReview, resp.GetDecision(), resp.GetReasons())
	return resp.GetReview()
}

func (g *gate) vote(who assentv1.ReviewServiceClient, r *assentv1.Review) (*assentv1.Review, error) {
	return g.edit(who, r, "")
}

func (g *gate) edit(who assentv1.ReviewServiceClient, r *assentv1.Review, args string) (*assentv1.Review, error) {
	resp, err := who.Approve(g.t.Context(),
		&assentv1.ApproveRequest{ReviewId: r.GetId(), Digest: r.GetDigest(), Rationale: "Looks right.", ArgsJson: args})
	return resp.GetReview(), err
}

func (g *gate) mustVote(who assentv1.ReviewServiceClient, r *assentv1.Review) *assentv1.Review {
	g.t.Helper()
	after, err := g.vote(who, r)
	require.NoError(g.t, err)
	return after
}

// approved opens a review of a call and has lee approve it.
func (g *gate) approved(c *assentv1.Call) *assentv1.Review {
	g.t.Helper()
	r := g.mustVote(g.lee, g.open(c))
	require.Equal(g.t, approval.Approved, r.GetStatus())
	return r
}

func (g *gate) reject(r *assentv1.Review) *assentv1.Review {
	g.t.Helper()
	resp, err := g.lee.Reject(g.t.Context(),
		&assentv1.RejectRequest{ReviewId: r.GetId(), Rationale: "Not a double charge."})
	require.NoError(g.t, err)
	return resp.GetReview()
}

func (g *gate) report(permit *assentv1.Permit, outcome assentv1.Outcome) error {
	_, err := g.runner.Report(g.t.Context(), &assentv1.ReportRequest{PermitId: permit.GetId(), Outcome: outcome})
	return err
}

// reread gives a review as lee sees it now.
func (g *gate) reread(r *assentv1.Review) *assentv1.Review {
	g.t.Helper()
	resp, err := g.lee.GetReview(g.t.Context(), &assentv1.GetReviewRequest{ReviewId: r.GetId()})
	require.NoError(g.t, err)
	return resp.GetReview()
}

func (g *gate) events(req *assentv1.ListEventsRequest) (events []*assentv1.Event) {
	g.t.Helper()
	for {
		resp, err := g.auditor.ListEvents(g.t.Context(), req)
		require.NoError(g.t, err)
		if events = append(events, resp.GetEvents()...); !resp.GetMore() {
			return events
		}
		req.StartIndex = resp.GetNextIndex()
	}
}

func (g *gate) trace(req *assentv1.GetTraceRequest) []*assentv1.Event {
	g.t.Helper()
	resp, err := g.auditor.GetTrace(g.t.Context(), req)
	require.NoError(g.t, err)
	return resp.GetEvents()
}

func kinds(events []*assentv1.Event) (names []string) {
	for _, event := range events {
		m := event.ProtoReflect()
		names = append(names, string(m.WhichOneof(m.Descriptor().Oneofs().ByName("what")).Name()))
	}
	return names
}

type answer interface {
	GetDecision() assentv1.Decision
	GetReasons() []*assentv1.Reason
}

// expect asserts an answer's decision and all its reasons, each as "code" or "code field".
func expect(t *testing.T, got answer, decision assentv1.Decision, reasons ...string) {
	t.Helper()
	var have []string
	for _, reason := range got.GetReasons() {
		text := reason.GetCode()
		if reason.GetField() != "" {
			text += " " + reason.GetField()
		}
		have = append(have, text)
	}
	require.Equal(t, reasons, have, got.GetReasons())
	require.Equal(t, decision, got.GetDecision())
}

const overThreshold = "over_threshold args.amount"

func refused(t *testing.T, err error, code codes.Code, reason string) {
	t.Helper()
	require.Equal(t, code, status.Code(err), err)
	require.Equal(t, reason, status.Convert(err).Details()[0].(*errdetails.ErrorInfo).GetReason(), err)
}

func with(c *assentv1.Call, change func(*assentv1.Call)) *assentv1.Call {
	c = proto.CloneOf(c)
	change(c)
	return c
}

func withState(c *assentv1.Call, state string) *assentv1.Call {
	return with(c, func(c *assentv1.Call) { c.StateJson = state })
}

func withArgs(c *assentv1.Call, args string) *assentv1.Call {
	return with(c, func(c *assentv1.Call) { c.ArgsJson = args })
}

func object(t *testing.T, fields map[string]any) *structpb.Struct {
	s, err := structpb.NewStruct(fields)
	require.NoError(t, err)
	return s
}

const onHold = `{"status": "paid", "dispute_hold": true}`
