package call

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
)

// MaskPrefix starts the string that stands in for a secret value.
const MaskPrefix = "assent-secret:"

// Mask gives the keyed hash that takes a secret value's place. Equal values give equal masks, so
// the value stays bound; without the key, guesses cannot be tested.
func Mask(key []byte, value any) string {
	mac := hmac.New(sha256.New, key)
	mac.Write(AppendCanonical(nil, value))
	return MaskPrefix + hex.EncodeToString(mac.Sum(nil))
}

// IsMask reports whether a value has the form of a mask.
func IsMask(value any) bool {
	text, _ := value.(string)
	return isMask(text)
}

func isMask(text string) bool {
	digits, prefixed := strings.CutPrefix(text, MaskPrefix)
	return prefixed && len(digits) == 2*sha256.Size && strings.Trim(digits, "0123456789abcdef") == ""
}

// errMask keeps a model from having text of its own shown to a reviewer as a hidden secret.
var errMask = errors.New("a string has the form of a masked secret: send the value itself")

// HoldsMask reports whether a mask lies anywhere in a value.
func HoldsMask(value any) bool {
	switch value := value.(type) {
	case Object:
		for _, item := range value {
			if HoldsMask(item) {
				return true
			}
		}
	case []any:
		for _, item := range value {
			if HoldsMask(item) {
				return true
			}
		}
	}
	return IsMask(value)
}

// Unmask returns masked with each mask replaced by the value at the same place in secrets. It is how
// a runner puts its secrets back into args that a reviewer edited.
func Unmask(masked, secrets any) any {
	within := func(key string, item any) any {
		if secret, present := (Path{key}).In(secrets); present {
			return Unmask(item, secret)
		}
		return item
	}
	switch masked := masked.(type) {
	case Object:
		object := make(Object, len(masked))
		for key, item := range masked {
			object[key] = within(key, item)
		}
		return object
	case []any:
		array := make([]any, len(masked))
		for i, item := range masked {
			array[i] = within(strconv.Itoa(i), item)
		}
		return array
	}
	if IsMask(masked) {
		return secrets
	}
	return masked
}
