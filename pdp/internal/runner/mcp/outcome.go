package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/assent-pdp/assent/pdp/client"
)

// outcomeOf gives what the upstream's answer says of an effect, as client.Report takes it, and the
// task that the effect goes on in, if any. It quotes nothing from the answer, which may be secret.
func outcomeOf(result jsontext.Value, err error) (outcome error, task string) { //nolint:revive,staticcheck // the outcome is a value here
	var said struct {
		IsError    bool   `json:"isError"`
		ResultType string `json:"resultType"`
		TaskID     string `json:"taskId"`
		Task       struct {
			ID string `json:"taskId"`
		} `json:"task"`
	}
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	switch {
	case errors.Is(err, errNotSent):
		return fmt.Errorf("%w: the session ended before the call was sent", client.ErrNotExecuted), ""
	case refused:
		return fmt.Errorf("%w: the MCP server answered with error %d", client.ErrFailed, refusal.Code), ""
	case errors.Is(err, context.Canceled):
		return fmt.Errorf("%w: the call was cancelled", client.ErrUnknown), ""
	case err != nil:
		return fmt.Errorf("%w: the MCP server did not answer", client.ErrUnknown), ""
	case result.Kind() != '{' || json.Unmarshal(result, &said, verbatim) != nil:
		return fmt.Errorf("%w: the MCP server's answer is not a tool's result", client.ErrUnknown), ""
	case said.IsError:
		return fmt.Errorf("%w: the tool reported an error", client.ErrFailed), ""
	case said.Task.ID != "", said.ResultType == "task":
		return fmt.Errorf("%w: it goes on as a task", client.ErrUnknown), cmp.Or(said.Task.ID, said.TaskID)
	case said.ResultType != "" && said.ResultType != "complete":
		return fmt.Errorf("%w: the tool asked for more input", client.ErrUnknown), ""
	default:
		return nil, ""
	}
}

func (s *session) report(ctx context.Context, permitID string, outcome error) {
	if err := s.Assent.Report(ctx, permitID, outcome); err != nil {
		s.Logger.Warn("Assent was not told what came of a permit: `assent report` can tell it", "permit", permitID, "error", err)
	}
}

func (s *session) startTask(task, permitID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tasks[task] = permitID
}

// followTask reports a task's outcome once the agent has fetched it.
func (s *session) followTask(ctx context.Context, request *jsonrpc.Request, result jsontext.Value, err error) {
	var outcome error
	switch {
	case err != nil: // it may be about the fetching, not the task
		return
	case request.Method == "tasks/result":
		outcome, _ = outcomeOf(result, nil)
	case request.Method == "tasks/get":
		switch task := peek[object](result); peek[string](task["status"]) {
		case "completed":
			if task["result"] != nil {
				outcome, _ = outcomeOf(task["result"], nil)
			}
		case "failed":
			outcome = fmt.Errorf("%w: its task failed", client.ErrFailed)
		default:
			return
		}
	default:
		return
	}
	task := peek[string](peek[object](request.Params)["taskId"])
	s.mu.Lock()
	permitID := s.tasks[task]
	delete(s.tasks, task)
	s.mu.Unlock()
	if permitID != "" {
		s.report(ctx, permitID, outcome)
	}
}
