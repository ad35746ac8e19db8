package main

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strings"

	"github.com/go-json-experiment/json"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/policies"
)

// opaQuestion asks for the rules that Assent evaluates for a decision. Asking for the whole of
// data.assent would make OPA evaluate and send the helpers too.
const opaQuestion = `package decision

allow := data.assent.allow
deny := data.assent.deny
review := data.assent.review
preconditions := data.assent.preconditions
budgets := data.assent.budgets
editable := data.assent.editable
`

// opa is OPA's server at its quickest: no log, no credentials, no schemas, and a store made for reading.
func opa(ctx context.Context, t *trial) (_ *target, err error) {
	files := maps.Clone(t.workload.policy)
	if files == nil {
		if files, err = starterFiles(); err != nil {
			return nil, err
		}
	}
	files["decision.rego"] = opaQuestion
	dir, err := t.writePolicy(files)
	if err != nil {
		return nil, err
	}
	// The version check is OPA's telemetry, and its only use of the network.
	return t.lab.spawn(ctx, t.lab.opaBin, "--addr", "run", "--server", "--log-level", "error",
		"--optimize-store-for-read-speed", "--skip-version-check", dir)
}

// starterFiles returns the starter's rules and data, without its tests.
func starterFiles() (map[string]string, error) {
	pack, err := policies.Pack(policies.Starter)
	if err != nil {
		return nil, err
	}
	entries, err := fs.ReadDir(pack, ".")
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for _, entry := range entries {
		if name := entry.Name(); name == "data.yaml" ||
			(path.Ext(name) == ".rego" && !strings.HasSuffix(name, "_test.rego")) {
			text, err := fs.ReadFile(pack, name)
			if err != nil {
				return nil, err
			}
			files[name] = string(text)
		}
	}
	return files, nil
}

func askOPA(ctx context.Context, t *trial) (operation, error) {
	post := poster(ctx, "http://"+t.server.addr+"/v1/data/decision", "")
	return simple(func(ctx context.Context, t *trial) error {
		sample := t.workload.pick()
		body, err := post(ctx, sample.opaInput())
		if err != nil {
			return err
		}
		var reply struct {
			Result *opaResult `json:"result"`
		}
		if json.Unmarshal(body, &reply) != nil || reply.Result == nil {
			return fmt.Errorf("OPA answered %.500s", body)
		}
		return sample.expect(sample.want, reply.Result.answer())
	})(ctx, t)
}

type opaResult struct {
	Allow  bool        `json:"allow"`
	Deny   []opaReason `json:"deny"`
	Review []opaReason `json:"review"`
}

type opaReason struct {
	Code string `json:"code"`
}

// answer combines the rules as Assent does.
func (r *opaResult) answer() answer {
	switch {
	case len(r.Deny) > 0:
		return denied(r.Deny[0].Code)
	case !r.Allow:
		return notAllowed
	case len(r.Review) > 0:
		return answer{assentv1.Decision_DECISION_NEEDS_REVIEW, r.Review[0].Code}
	default:
		return allowed
	}
}
