package doctest_test

import (
	"os/exec"
	"testing"

	"github.com/assent-pdp/assent/test/doctest"
	"github.com/assent-pdp/assent/test/process"
)

func TestHTTPPages_ShowWhatCurlGets(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("the pages' commands need curl")
	}
	for page, flags := range map[string][]string{
		"docs/monitoring.md":           nil,
		"docs/integrations/http.md":    nil,
		"docs/integrations/authzen.md": {"--authzen"},
	} {
		t.Run(page, func(t *testing.T) {
			s := process.Start(t, process.Config{Flags: flags})
			t.Setenv("URL", "http://"+s.HTTPAddr)
			doctest.Run(t, page, s)
		})
	}
}
