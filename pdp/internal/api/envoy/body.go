package envoy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	envoyv1 "github.com/assent-pdp/assent/gen/assent/envoy/v1"
	"github.com/assent-pdp/assent/pdp/internal/call"
)

// addBody puts the body in args: parsed if it is JSON, as text if it is UTF-8, and otherwise as a hash.
func addBody(args call.Object, request *envoyv1.HttpRequest, limits call.Limits) error {
	body, headers := request.GetRawBody(), request.GetHeaders()
	if err := checkWhole(request); err != nil || len(body) == 0 {
		return err
	}
	encoding := headers["content-encoding"]
	if encoding != "" && !strings.EqualFold(encoding, "identity") {
		return errors.New("policy cannot read a compressed body: send it with no content-encoding")
	}
	kind, parameters, err := mime.ParseMediaType(headers["content-type"])
	if err != nil && headers["content-type"] != "" {
		return fmt.Errorf("the content-type cannot be read: %w", err)
	}
	charset := strings.ToLower(parameters["charset"])
	if !slices.Contains([]string{"", "utf-8", "utf8", "us-ascii"}, charset) {
		return errors.New("policy cannot read a body in that charset: send UTF-8")
	}
	switch {
	case kind == "application/json" || strings.HasSuffix(kind, "+json"):
		if args["body"], err = call.ParseJSON(string(body), limits); err != nil {
			return fmt.Errorf("the body: %w", err)
		}
	case utf8.Valid(body):
		args["body_text"] = string(body)
	default:
		args["body_sha256"] = fmt.Sprintf("%x", sha256.Sum256(body))
	}
	return nil
}

// seemsBodiless is a guess from the method and headers, because a streamed body that Envoy withholds looks like no
// body.
func seemsBodiless(request *envoyv1.HttpRequest) bool {
	headers := request.GetHeaders()
	if request.GetSize() > 0 || headers["transfer-encoding"] != "" {
		return false
	}
	switch request.GetMethod() {
	case http.MethodGet, http.MethodHead, http.MethodOptions:
		return true
	case http.MethodDelete:
		return headers["content-type"] == ""
	default:
		return false
	}
}

// checkWhole refuses a request unless Envoy has sent all of its body, byte for byte.
func checkWhole(request *envoyv1.HttpRequest) error {
	headers, size := request.GetHeaders(), len(request.GetRawBody())
	partial, marked := headers["x-envoy-auth-partial-body"]
	length, declared := headers["content-length"]
	switch {
	case marked && partial != "false":
		return errors.New("the body was cut: send less, or raise max_request_bytes in Envoy's with_request_body")
	case len(request.GetBody()) > 0:
		return errors.New("the body came as text, which may differ from its bytes: " +
			"set pack_as_bytes in Envoy's with_request_body")
	case declared && length == strconv.Itoa(size),
		!declared && size > 0 && marked,
		!declared && size == 0 && seemsBodiless(request):
		return nil
	default:
		return errors.New("the request may have a body that Envoy did not send: set with_request_body in Envoy, " +
			"and if there is no body, send content-length: 0")
	}
}
