package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/assent-pdp/assent/pdp/internal/policy/bundle"
	"github.com/assent-pdp/assent/pdp/internal/server"
)

type servePolicyKey struct {
	PolicyKey *string `placeholder:"FILE" help:"Activate only OPA bundles that are signed by this PEM public key."`
}

func (k *servePolicyKey) configure(_ context.Context, config *server.Config) error {
	if k.PolicyKey == nil {
		return nil
	}
	if *k.PolicyKey == "" { // an unset shell variable must not turn the check off
		return errors.New("--policy-key is empty: name the key's file, or drop the flag and ASSENT_POLICY_KEY")
	}
	file, err := os.ReadFile(*k.PolicyKey)
	if err != nil {
		return fmt.Errorf("--policy-key: %w", err)
	}
	key, err := bundle.ParseKey(file)
	if err != nil {
		return fmt.Errorf("--policy-key %s: %w", *k.PolicyKey, err)
	}
	config.Service.AdmitPolicy = key.Verify
	return nil
}
