package visible

import (
	"regexp"

	"github.com/assent-pdp/assent/pdp/internal/call"
)

var maskInJSON = regexp.MustCompile(`(^|[^\\])"` + call.MaskPrefix + `[0-9a-f]{64}"`)

// WithoutSecrets gives JSON with "(hidden secret)" in place of each value that stands for one.
func WithoutSecrets(json string) string {
	return maskInJSON.ReplaceAllString(json, "${1}(hidden secret)")
}
