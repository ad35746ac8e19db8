package service_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

// numbered is a policy whose rules and data both carry a number, which its one reason gives away.
func numbered(n int) source.Files {
	folder := pdptest.Rego(fmt.Sprintf(`deny contains {"code": "n", "message": sprintf("%d %%d", [data.n])}`, n))
	folder["data.yaml"] = fmt.Append(nil, "n: ", n)
	return folder
}

func save(t *testing.T, dir string, folder source.Files) {
	require.NoError(t, os.MkdirAll(dir, 0o700))
	for name, content := range folder {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
}

func (g *gate) message() string { return g.check(refund("", 1)).GetReasons()[0].GetMessage() }

func (g *gate) comesToSay(message string) {
	g.t.Helper()
	require.Eventually(g.t, func() bool { return g.message() == message }, time.Minute, 5*time.Millisecond)
}

func (g *gate) policy() *assentv1.GetPolicyResponse {
	resp, err := g.Admin().GetPolicy(g.t.Context(), &assentv1.GetPolicyRequest{})
	require.NoError(g.t, err)
	return resp
}

// output is a server's own output.
type output struct {
	mu sync.Mutex
	bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.Buffer.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.Buffer.String()
}

func (o *output) capture(c *server.Config) {
	c.Logger = slog.New(slog.NewTextHandler(o, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

func TestPolicyFolder_HalfSavedFile_OldPolicyServesUntilTheNewLoads(t *testing.T) {
	dir, said := t.TempDir(), &output{}
	save(t, dir, numbered(1))
	g := start(t, said.capture, func(c *server.Config) { c.Service.PolicyDir = dir })
	assert.Equal(t, "1 1", g.message())

	save(t, dir, source.Files{
		"policy.rego":      []byte("package assent\ndeny contains {"),
		".policy.rego.swp": {0},
		"policy.rego~":     []byte("old"),
	})
	require.Eventually(t, func() bool { return g.policy().GetFolderError() != "" && said.String() != "" }, time.Minute,
		5*time.Millisecond)
	assert.Contains(t, g.policy().GetFolderError(), "policy.rego:2")
	assert.Equal(t, "1 1", g.message())

	save(t, dir, numbered(2))
	g.comesToSay("2 2")
	require.Eventually(t, func() bool { return g.policy().GetFolderError() == "" }, time.Minute, 5*time.Millisecond)
	assert.Contains(t, said.String(), "policy.rego:2")
}

func TestPolicyFolder_ConfigMapSwap_IsReloaded(t *testing.T) {
	dir := t.TempDir()
	mount := func(n int) {
		stamped := fmt.Sprint("..2027_01_0", n)
		save(t, filepath.Join(dir, stamped), numbered(n))
		require.NoError(t, os.Symlink(stamped, filepath.Join(dir, "..data_tmp")))
		require.NoError(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
		require.NoError(t, os.RemoveAll(filepath.Join(dir, fmt.Sprint("..2027_01_0", n-1))))
	}
	mount(1)
	for name := range numbered(1) {
		require.NoError(t, os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)))
	}
	g := start(t, func(c *server.Config) { c.Service.PolicyDir = dir })
	for n := 1; n < 4; n++ {
		g.comesToSay(fmt.Sprint(n, n))
		mount(n + 1)
	}
}

func TestPolicyFolder_Restart_DoesNotUndoAPush(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, numbered(1))
	g := start(t, func(c *server.Config) { c.Service.PolicyDir = dir })
	g.Push(numbered(2))
	g.Restart()
	g = connect(t, g.Server)
	assert.Equal(t, "2 2", g.message())
	assert.Equal(t, "admin", g.policy().GetActivation().GetBy())

	save(t, dir, numbered(3))
	g.comesToSay("3 3")
	g.Config.Service.PolicyDir = ""
	g.Restart()
	assert.Equal(t, "3 3", connect(t, g.Server).message())
}

func TestActivatePolicy_InParts_AndOnlyOverTheExpectedVersion(t *testing.T) {
	g := start(t)
	push := func(folder source.Files, expected string) error {
		stream, err := g.Admin().ActivatePolicy(t.Context())
		require.NoError(t, err)
		for name, content := range folder {
			for _, part := range [][]byte{content[:2], content[2:]} {
				require.NoError(t, stream.Send(&assentv1.ActivatePolicyRequest{
					Source:          &assentv1.PolicySource{Files: source.Files{name: part}},
					ExpectedVersion: expected,
				}))
			}
		}
		_, err = stream.CloseAndRecv()
		return err
	}
	starter := g.policy().GetVersion()
	require.NoError(t, push(numbered(1), starter))
	require.NoError(t, push(numbered(1), starter), "a repeat is no conflict")
	refused(t, push(numbered(2), starter), codes.FailedPrecondition, "VERSION_MISMATCH")
	refused(t, push(pdptest.Rego("reviews contains 1"), ""), codes.InvalidArgument, "POLICY_REFUSED")
	assert.Equal(t, map[string][]byte(numbered(1)), g.policy().GetSource().GetFiles())
}

func TestVerify_AcrossAHundredActivations_NeverFailsOrMixes(t *testing.T) {
	g := startWith(t, `deny contains "0 0"`)
	var (
		wg       sync.WaitGroup
		messages sync.Map // by policy version
	)
	busy, stop := context.WithCancel(t.Context())
	answered := make(chan struct{})
	for range 8 {
		wg.Go(func() {
			for busy.Err() == nil {
				resp, err := g.runner.Verify(t.Context(), &assentv1.VerifyRequest{Call: refund("", 1)})
				if assert.NoError(t, err) {
					message := resp.GetReasons()[0].GetMessage()
					first, _ := messages.LoadOrStore(resp.GetPolicyVersion(), message)
					assert.Equal(t, first, message)
					assert.Equal(t, message[:len(message)/2], message[len(message)/2+1:])
				}
				select {
				case answered <- struct{}{}:
				default:
				}
			}
		})
	}
	for n := range 100 {
		g.Push(numbered(n))
		for range 8 {
			<-answered
		}
	}
	stop()
	wg.Wait()
}

func TestSecret_IsBound_AndReachesNothingThatIsKeptOrShown(t *testing.T) {
	said := &output{}
	g := start(t, said.capture)
	folder := pdptest.Rego(`
allow := true
review contains {"code": "c", "message": sprintf("%v with %v", [input.args, input.state])}
editable contains {"field": "args.user"}`, `create_refund: {
		args: {properties: {user: {type: string}, password: {type: string, minLength: 8, writeOnly: true}}},
		state: {properties: {key: {writeOnly: true}}}}`)
	g.Push(folder)
	login := func(user, password string) *assentv1.Call {
		return withState(withArgs(refund("r", 0), fmt.Sprintf(`{"user": %q, "password": %q}`, user, password)),
			`{"key": "hunter-key"}`)
	}

	tooShort := g.verify(login("a", "hunter"))
	expect(t, tooShort, deny, "invalid_args args.password")
	g.approved(login("a", "hunter-one"))
	changed := g.verify(login("a", "hunter-two"))
	expect(t, changed, needsReview, "c", "action_changed args.password")

	r := changed.GetReview()
	_, err := g.edit(g.lee, r, `{"user": "a", "password": "hunter-three"}`)
	refused(t, err, codes.FailedPrecondition, "NOT_EDITABLE")
	_, editErr := g.edit(g.lee, r,
		string(bytes.Replace([]byte(r.GetCall().GetArgsJson()), []byte(`"user":"a"`), []byte(`"user":"b"`), 1)))
	require.NoError(t, editErr)
	allowed := g.verify(login("b", "hunter-two"))
	expect(t, allowed, allow, "approved")

	seen := [][]byte{[]byte(err.Error())}
	for _, message := range []proto.Message{
		tooShort, changed, allowed, &assentv1.ListEventsResponse{Events: g.events(&assentv1.ListEventsRequest{})},
	} {
		seen = append(seen, fmt.Append(nil, message))
	}
	stored := g.Stored()
	require.True(t, bytes.Contains(stored, []byte(`"user":"b"`)), "what is not masked is found")
	seen = append(seen, stored)
	assert.False(t, bytes.Contains(append(bytes.Join(seen, nil), said.String()...), []byte("hunter")))
}
