// Package authzen serves the OpenID AuthZEN Authorization API 1.0. Its callers act on the answer at once, so an
// evaluation is a Verify and a yes spends a permit.
package authzen

import (
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"

	"github.com/go-json-experiment/json"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/api/admission"
	httpapi "github.com/assent-pdp/assent/pdp/internal/api/http"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/service"
)

// The API's routes.
const (
	EvaluationPath  = "/access/v1/evaluation"
	EvaluationsPath = "/access/v1/evaluations"
	DiscoveryPath   = "/.well-known/authzen-configuration"
)

// Decider is the part of the service that decides.
type Decider interface {
	Check(context.Context, *identity.Principal, *assentv1.CheckRequest) (*assentv1.CheckResponse, error)
	Verify(context.Context, *identity.Principal, *assentv1.VerifyRequest) (*assentv1.VerifyResponse, error)
}

type handler struct {
	middleware httpapi.Middleware
	decider    Decider
}

// Mount adds the API's routes. Only discovery needs no credential, and it reveals nothing but publicURL.
func Mount(mux *http.ServeMux, middleware httpapi.Middleware, decider Decider, publicURL string) {
	h := &handler{middleware, decider}
	mux.Handle("POST "+EvaluationPath, h.route(EvaluationPath, h.single))
	mux.Handle("POST "+EvaluationsPath, h.route(EvaluationsPath, h.batch))
	mux.HandleFunc("GET "+DiscoveryPath, func(w http.ResponseWriter, r *http.Request) {
		echoRequestID(w, r)
		middleware.Begin(w, r).Answer(json.Marshal(map[string]string{
			"policy_decision_point":       publicURL,
			"access_evaluation_endpoint":  publicURL + EvaluationPath,
			"access_evaluations_endpoint": publicURL + EvaluationsPath,
		}, json.Deterministic(true)))
	})
}

func echoRequestID(w http.ResponseWriter, r *http.Request) {
	if id := r.Header.Get("X-Request-ID"); id != "" {
		w.Header().Set("X-Request-ID", id)
	}
}

func (h *handler) route(path string, answer func(ctx context.Context, body []byte) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		echoRequestID(w, r)
		x := h.middleware.Begin(w, r)
		reply, err := x.Run(path, admission.Deciding, nil, func(ctx context.Context, _ any) (any, error) {
			if err := service.Require(identity.From(ctx), identity.Runner); err != nil {
				return nil, err
			}
			if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
				return nil, service.BadRequest(errors.New(`send the header "content-type: application/json"`))
			}
			body, err := x.Body(ctx, h.middleware.BodyBytes())
			if err != nil {
				return nil, err
			}
			return answer(ctx, body)
		})
		if err != nil {
			x.Answer(nil, err)
			return
		}
		x.Answer(json.Marshal(reply))
	}
}

func (h *handler) single(ctx context.Context, body []byte) (any, error) {
	var asked evaluation
	if err := unmarshal("", body, &asked); err != nil {
		return nil, service.BadRequest(err)
	}
	return h.evaluate(ctx, asked)
}

func (h *handler) evaluate(ctx context.Context, asked evaluation) (*decision, error) {
	c, options, err := asked.call(h.middleware.Limits)
	if err != nil {
		return nil, service.BadRequest(err)
	}
	if options.DryRun {
		reply, err := h.decider.Check(ctx, identity.From(ctx), &assentv1.CheckRequest{Call: c, DryRun: true})
		if err != nil {
			return nil, err
		}
		return ofDryRun(reply), nil
	}
	request := &assentv1.VerifyRequest{Call: c, Audience: options.Audience}
	reply, err := h.decider.Verify(ctx, identity.From(ctx), request)
	if err != nil {
		return nil, err
	}
	return ofVerify(reply)
}

// stopsAt says, for each semantic, whether a batch ends at a decision.
var stopsAt = map[string]func(yes bool) bool{
	"":                       func(bool) bool { return false },
	"execute_all":            func(bool) bool { return false },
	"deny_on_first_deny":     func(yes bool) bool { return !yes },
	"permit_on_first_permit": func(yes bool) bool { return yes },
}

// batch decides in order. An evaluation that fails becomes a no, because failing the whole batch would lose the
// permits already issued.
func (h *handler) batch(ctx context.Context, body []byte) (any, error) {
	var asked batch
	if err := unmarshal("", body, &asked); err != nil {
		return nil, service.BadRequest(err)
	}
	stop := stopsAt[asked.Options.Semantic]
	if stop == nil {
		return nil, service.BadRequest(fmt.Errorf("options.evaluations_semantic is %.200q: "+
			"it must be execute_all, deny_on_first_deny or permit_on_first_permit", asked.Options.Semantic))
	}
	evaluations, err := asked.expand(h.middleware.BodyBytes())
	if err != nil {
		return nil, service.BadRequest(err)
	}
	if len(evaluations) == 0 {
		return h.evaluate(ctx, asked.Defaults)
	}
	var decisions []*decision
	for _, one := range evaluations {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		answer, err := h.evaluate(ctx, one)
		if err != nil {
			answer = ofError(h.middleware.ErrorOf(err))
		}
		decisions = append(decisions, answer)
		if stop(answer.Decision) {
			break
		}
	}
	return map[string]any{"evaluations": decisions}, nil
}
