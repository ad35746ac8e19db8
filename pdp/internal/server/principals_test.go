package server_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/server"
	"github.com/assent-pdp/assent/pdp/pdptest"
)

func TestAddFirstPrincipals_StoresNoneUntilTheirTokensAreShown(t *testing.T) {
	s := pdptest.Start(t)
	stored := func() int {
		entries, err := identity.List(s.Config.DataDir)
		require.NoError(t, err)
		return len(entries)
	}
	unseen := errors.New("the output is closed")
	require.ErrorIs(t, s.AddFirstPrincipals(func([]server.FirstPrincipal) error { return unseen }), unseen)

	var shown []server.FirstPrincipal
	require.NoError(t, s.AddFirstPrincipals(func(first []server.FirstPrincipal) error {
		assert.Zero(t, stored(), "a kill here would leave these")
		shown = first
		return nil
	}))
	require.Len(t, shown, 4)
	for _, first := range shown {
		who, _ := s.Directory.Authenticate(first.Token)
		assert.True(t, who.Has(first.Role), first.Role)
	}
}

func TestAddFirstPrincipals_ServersStartingTogether_ShowOneSet(t *testing.T) {
	s := pdptest.Start(t)
	var shown atomic.Int32
	var starting sync.WaitGroup
	for range 8 {
		starting.Go(func() {
			assert.NoError(t, s.AddFirstPrincipals(func([]server.FirstPrincipal) error { shown.Add(1); return nil }))
		})
	}
	starting.Wait()
	assert.EqualValues(t, 1, shown.Load())
}

func TestPrincipals_AllGone_TellsTheOperatorAndEachCaller(t *testing.T) {
	for name, lose := range map[string]func(file string) error{
		"emptied":          func(file string) error { return os.Truncate(file, 0) },
		"deleted":          os.Remove,
		"last one removed": func(file string) error { return identity.RemovePrincipal(filepath.Dir(file), "ada") },
	} {
		t.Run(name, func(t *testing.T) {
			var output pdptest.Output
			s := pdptest.Start(t, output.Capture)
			token := s.Token("ada", identity.Auditor)
			require.NoError(t, callWith(t, s, token))

			require.NoError(t, lose(filepath.Join(s.Config.DataDir, identity.FileName)))
			said := func() bool { return strings.Contains(output.String(), "so every token is refused") }
			require.Eventually(t, said, time.Minute, 5*time.Millisecond)
			assert.ErrorContains(t, callWith(t, s, token), "principals.yaml is empty or missing")
		})
	}
}
