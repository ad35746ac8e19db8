package claudecode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/internal/call"
	"github.com/assent-pdp/assent/pdp/internal/runner/claudecode/facts"
)

// Gate answers events by asking a server.
type Gate struct {
	Server *client.Client
	Actor  client.Actor
	Place  facts.Place
	// MaxWait is how long a call waits for reviewers before it is denied with the review's link.
	MaxWait time.Duration
	// OnReview is called when such a wait begins.
	OnReview func(*assentv1.Review)
}

// inputLimits only bound the work done here. The server enforces the real limits.
var inputLimits = call.Limits{Bytes: maxEvent, Depth: 1000}

// maxNote keeps a long description from making the whole call invalid.
const maxNote = 2000

// Decide answers a PreToolUse event. The answer is nil if the policy alone allows the call, because
// only a person's approval may skip Claude Code's own prompt. On an error the call must be blocked.
func (g Gate) Decide(ctx context.Context, e *Event) (*Answer, error) {
	args, err := call.ParseObject("tool_input", string(e.Input), inputLimits)
	if err != nil {
		return nil, err
	}
	var note string
	if description, ok := args["description"].(string); ok && e.Tool == "Bash" {
		note = strings.ToValidUTF8(description[:min(len(description), maxNote)], "")
		delete(args, "description")
	}
	proposed := client.Call{
		Actor: g.Actor, Tool: e.Tool, Resource: g.Place.Project, Args: json.RawMessage(call.Canonical(args)),
		Note: note,
	}
	read := func(ctx context.Context) (client.State, error) {
		return client.State{Facts: facts.Of(ctx, g.Place, e.Tool, args)}, ctx.Err()
	}
	// The tool use id is the attempt id, because the event that reports the outcome carries no other.
	permit, err := g.Server.Verify(ctx, proposed, read,
		client.NoRequestID(), client.AttemptID(e.ToolUseID), client.WaitAtMost(g.MaxWait), client.OnReview(g.OnReview))

	_, denied := errors.AsType[*client.DeniedError](err)
	_, waiting := errors.AsType[*client.NeedsReviewError](err)
	switch {
	case denied || waiting:
		return answer("deny", "Assent: "+err.Error()), nil
	case err != nil:
		return nil, err
	case permit.Edited: // the facts were gathered for the unedited input
		refusal := fmt.Errorf("%w: a reviewer edited the call, and the hook runs no edits", client.ErrNotExecuted)
		return nil, errors.Join(refusal, g.Server.Report(ctx, permit.GetId(), refusal))
	case permit.Review.GetStatus() == assentv1.ReviewStatus_REVIEW_STATUS_USED:
		return answer("allow", "Assent: approved in review "+permit.Review.GetId()), nil
	default:
		return nil, nil
	}
}

// Report tells the server how the call ended. It leaves out the tool's output, which may hold secrets.
func (g Gate) Report(ctx context.Context, e *Event) error {
	outcome := assentv1.Outcome_OUTCOME_SUCCEEDED
	if e.Interrupted {
		outcome = assentv1.Outcome_OUTCOME_UNKNOWN
	} else if e.Name == PostToolUseFailure {
		outcome = assentv1.Outcome_OUTCOME_FAILED
	}
	_, err := g.Server.Policy.Report(ctx, &assentv1.ReportRequest{AttemptId: e.ToolUseID, Outcome: outcome},
		grpc.WaitForReady(true))
	return err
}
