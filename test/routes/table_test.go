package routes

import (
	"strings"
	"testing"

	"github.com/assent-pdp/assent/pdp/pdptest"
)

// A caller is a role, or one of these.
const (
	stranger pdptest.Role = "no credential"
	forger   pdptest.Role = "an unknown token"
)

type callers = []pdptest.Role

var (
	runners   = callers{pdptest.Runner}
	reviewers = callers{pdptest.Reviewer}
	auditors  = callers{pdptest.Auditor}
	admins    = callers{pdptest.Admin}
	people    = callers{pdptest.Reviewer, pdptest.Auditor, pdptest.Admin}
	everyone  = callers{stranger, forger, pdptest.Runner, pdptest.Reviewer, pdptest.Auditor, pdptest.Admin}
)

// optionalDoors gives the flags that open each door that is off by default.
var optionalDoors = map[string]func(*testing.T) []string{
	"authzen": func(*testing.T) []string { return []string{"--authzen"} },
	"envoy":   func(*testing.T) []string { return []string{"--envoy"} },
	"oidc": func(t *testing.T) []string {
		return pdptest.StartOIDC(t, "finance").Flags()
	},
}

// entrance is an RPC or a route. All whom it does not admit must be refused for who they are.
type entrance struct {
	admits callers
	// door names one of optionalDoors. While that is off, the entrance must not exist.
	door string

	// unlisted says that reflection names the RPC's service but cannot describe it.
	unlisted bool

	// The rest is for HTTP.

	// bySession says that people come with the inbox's cookie, and that a token alone opens nothing.
	bySession bool
	// form is the body of a POST. Outside the inbox it is an empty JSON object.
	form string
	// answers are the statuses that those admitted may get, if not 200.
	answers []int
}

var rpcs = map[string]entrance{
	"assent.v1.PolicyService/Check":      {admits: runners},
	"assent.v1.PolicyService/CheckBatch": {admits: runners},
	"assent.v1.PolicyService/Verify":     {admits: runners},
	"assent.v1.PolicyService/Report":     {admits: runners},
	"assent.v1.PolicyService/WaitReview": {admits: runners},
	"assent.v1.PolicyService/Cancel":     {admits: runners},
	"assent.v1.PolicyService/ListTools":  {admits: runners},

	"assent.v1.ReviewService/ListReviews": {admits: reviewers},
	"assent.v1.ReviewService/GetReview":   {admits: reviewers},
	"assent.v1.ReviewService/Approve":     {admits: reviewers},
	"assent.v1.ReviewService/Reject":      {admits: reviewers},

	"assent.v1.AuditService/ListEvents":      {admits: auditors},
	"assent.v1.AuditService/GetTrace":        {admits: auditors},
	"assent.v1.AuditService/GetBudget":       {admits: auditors},
	"assent.v1.AuditService/ListLiveReviews": {admits: auditors},
	"assent.v1.AuditService/GetStatus":       {admits: auditors},
	"assent.v1.AuditService/GetCheckpoint":   {admits: auditors},
	"assent.v1.AuditService/GetProof":        {admits: auditors},
	"assent.v1.AuditService/ExportLog":       {admits: auditors},

	"assent.v1.AdminService/ActivatePolicy": {admits: admins},
	"assent.v1.AdminService/GetPolicy":      {admits: admins},
	"assent.v1.AdminService/PruneLog":       {admits: admins},

	"assent.v1.SignInService/CreateSignInLink": {admits: people},

	"envoy.service.auth.v3.Authorization/Check": {admits: runners, door: "envoy", unlisted: true},

	"grpc.health.v1.Health/Check":                                   {admits: everyone},
	"grpc.health.v1.Health/List":                                    {admits: everyone},
	"grpc.health.v1.Health/Watch":                                   {admits: everyone},
	"grpc.reflection.v1.ServerReflection/ServerReflectionInfo":      {admits: everyone},
	"grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo": {admits: everyone},
}

// routes are by pattern. {id} stands for a pending review, and {token} in a form for the caller's own.
var routes = withJSONForEachRPC(map[string]entrance{
	"GET /healthz":               {admits: everyone},
	"GET /readyz":                {admits: everyone},
	"GET /.well-known/jwks.json": {admits: everyone},
	"GET /metrics":               {admits: auditors},

	"GET /assets/{name}": {admits: everyone},
	"GET /sign-in":       {admits: everyone},
	"POST /sign-in":      {admits: people, form: "credential={token}", answers: []int{303}},
	"POST /sign-out":     {admits: everyone, bySession: true, answers: []int{303}}, // it sends all to sign in
	"GET /{$}":           {admits: people, bySession: true},
	"GET /status":        {admits: auditors, bySession: true},
	"GET /reviews/{id}":  {admits: reviewers, bySession: true},
	"POST /reviews/{id}": {admits: reviewers, bySession: true, answers: []int{400}}, // the form has no answer in it

	"GET /sign-in/provider": {admits: everyone, door: "oidc", answers: []int{303}},
	"GET /sign-in/callback": {admits: nil, door: "oidc"}, // only a browser that the provider sends back

	"GET /.well-known/authzen-configuration": {admits: everyone, door: "authzen"},
	"POST /access/v1/evaluation":             {admits: runners, door: "authzen", answers: []int{400}},
	"POST /access/v1/evaluations":            {admits: runners, door: "authzen", answers: []int{400}},
})

// withJSONForEachRPC adds the JSON door, which admits to each of Assent's RPCs whom gRPC does.
func withJSONForEachRPC(routes map[string]entrance) map[string]entrance {
	for method, rpc := range rpcs {
		if strings.HasPrefix(method, "assent.v1.") {
			routes["POST /"+method] = entrance{admits: rpc.admits, answers: []int{200, 400}}
		}
	}
	return routes
}
