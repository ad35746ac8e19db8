package bundle

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json/jsontext"
	opa "github.com/open-policy-agent/opa/v1/bundle"
	"github.com/open-policy-agent/opa/v1/util"

	"github.com/assent-pdp/assent/pdp/internal/policy"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

const (
	signaturesFile = ".signatures.json"
	manifestFile   = ".manifest"
)

// Verify refuses a policy unless this key signed it: every file that it has, and no file that it lacks.
func (k *Key) Verify(files source.Files) error {
	if err := k.verify(files); err != nil {
		return fmt.Errorf(
			"%w\nonly a bundle signed by the policy key is accepted: "+
				"`opa build -b . --signing-key private.pem --signing-alg %s` makes one",
			err,
			k.algorithms[0],
		)
	}
	return nil
}

func (k *Key) verify(files source.Files) error {
	signed, err := k.signedFiles(files[signaturesFile])
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(signed)) {
		if _, present := files[name]; !present && isLoaded(name) {
			return fmt.Errorf("%q was signed, but is missing", name)
		}
	}
	restated := source.Files{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if name == signaturesFile {
			continue
		}
		file, listed := signed[name]
		if !listed {
			return fmt.Errorf("%q is not covered by the signature", name)
		}
		value, err := checkHash(name, files[name], file)
		if err != nil {
			return err
		}
		if opa.IsStructuredDoc(name) && name != manifestFile && !isStrictJSON(name, files[name]) {
			if restated[name], err = json.Marshal(value); err != nil {
				return err
			}
		}
	}
	return checkReadAlike(files, restated)
}

// signedFiles checks the signature, and gives the files that it lists.
func (k *Key) signedFiles(signatures []byte) (map[string]opa.FileInfo, error) {
	if signatures == nil {
		return nil, errors.New("the policy is not signed")
	}
	var config opa.SignaturesConfig
	if err := json.Unmarshal(signatures, &config); err != nil || len(config.Signatures) != 1 {
		return nil, errors.New(signaturesFile + " does not hold exactly one signature")
	}
	token, err := jose.ParseSignedCompact(config.Signatures[0], k.algorithms)
	if err != nil {
		return nil, fmt.Errorf("the signature is not of the policy key's kind: %w", err)
	}
	payload, err := token.Verify(k.public)
	if err != nil {
		return nil, errors.New("the signature was not made by the policy key")
	}
	var claims opa.DecodedSignature
	if err := json.Unmarshal(payload, &claims); err != nil {
		return nil, fmt.Errorf("the signature is not a bundle's: %w", err)
	}
	if claims.Scope != "" {
		return nil, fmt.Errorf("the signature holds only for the scope %q, and Assent has none", claims.Scope)
	}
	listed := make(map[string]opa.FileInfo, len(claims.Files))
	for _, file := range claims.Files {
		name := cleanName(file.Name)
		if _, twice := listed[name]; twice {
			return nil, fmt.Errorf("the signature lists %q twice", name)
		}
		listed[name] = file
	}
	return listed, nil
}

// isLoaded tells a policy's files from others that a signature may list, such as a README.
func isLoaded(name string) bool {
	extension := path.Ext(name)
	return name == manifestFile || extension == ".rego" ||
		!isHidden(name) && slices.Contains([]string{".json", ".yaml", ".yml"}, extension)
}

// checkHash gives what the signature covers: a data file's value as OPA reads it, or another file's bytes.
func checkHash(name string, content []byte, signed opa.FileInfo) (any, error) {
	algorithm := opa.HashingAlgorithm(signed.Algorithm)
	if !slices.Contains([]opa.HashingAlgorithm{opa.SHA256, opa.SHA384, opa.SHA512}, algorithm) {
		return nil, fmt.Errorf("%q is signed with the hash %q, which is not SHA-256 or stronger", name, algorithm)
	}
	var value any = content
	if opa.IsStructuredDoc(name) {
		value = nil
		if err := util.Unmarshal(content, &value); err != nil {
			return nil, fmt.Errorf("%q has changed since it was signed: %w", name, err)
		}
	}
	hasher, err := opa.NewSignatureHasher(algorithm)
	if err != nil {
		return nil, err
	}
	if sum, err := hasher.HashFile(value); err != nil || hex.EncodeToString(sum) != signed.Hash {
		return nil, fmt.Errorf("%q has changed since it was signed", name)
	}
	return value, nil
}

// isStrictJSON reports whether every parser reads a file alike.
func isStrictJSON(name string, content []byte) bool {
	return path.Ext(name) == ".json" && jsontext.Value(content).IsValid()
}

// checkReadAlike makes sure that the loader finds the very values that were signed, which restated
// holds as JSON. OPA rounds a YAML number before it hashes it, and the loader keeps every digit.
func checkReadAlike(files, restated source.Files) error {
	if len(restated) == 0 {
		return nil
	}
	asSigned := maps.Clone(files)
	for name, content := range restated {
		delete(asSigned, name)
		for name += ".json"; asSigned[name] != nil; {
			name += ".json"
		}
		asSigned[name] = content
	}
	loaded, err := policy.Load(files, policy.Options{})
	if err != nil {
		return err
	}
	if signed, err := policy.Load(asSigned, policy.Options{}); err != nil || signed.Version() != loaded.Version() {
		//nolint:staticcheck // a name
		return fmt.Errorf("Assent reads other values in %q than OPA signed: put the data in data.json, and sign again",
			slices.Sorted(maps.Keys(restated)))
	}
	return nil
}
