package vm

import (
	"bytes"
	"encoding/asn1"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"strings"
)

// keyBits is the size of the largest integer in some keys or certificates, in any encoding that OPA reads. The cost of
// RSA grows with up to the cube of it.
func keyBits(i int) measure {
	return func(args arguments) float64 {
		text := []byte(args.text(i))
		decoded, _ := base64.StdEncoding.DecodeString(args.text(i))
		var jwk any
		_ = json.Unmarshal(text, &jwk) // Most keys are not JSON.
		return 8 * float64(max(longestEncodedInteger(text), longestEncodedInteger(decoded), longestJWKInteger(jwk)))
	}
}

// longestEncodedInteger reads both DER and PEM, and gives a length in bytes.
func longestEncodedInteger(data []byte) int {
	const deeperThanAnyKey = 8
	longest := longestDERInteger(data, deeperThanAnyKey)
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		longest = max(longest, longestDERInteger(block.Bytes, deeperThanAnyKey))
	}
	return longest
}

func longestDERInteger(data []byte, depth int) (longest int) {
	for depth > 0 && len(data) > 0 {
		var element asn1.RawValue
		rest, err := asn1.Unmarshal(data, &element)
		if err != nil {
			break
		}
		data = rest
		// A bit string starts with its count of unused bits, and an integer may start with a byte for its sign.
		content := bytes.TrimPrefix(element.Bytes, []byte{0})
		switch {
		case element.Class != asn1.ClassUniversal:
		case element.Tag == asn1.TagInteger:
			longest = max(longest, len(content))
		case element.IsCompound || element.Tag == asn1.TagBitString || element.Tag == asn1.TagOctetString:
			longest = max(longest, longestDERInteger(content, depth-1))
		}
	}
	return longest
}

func longestJWKInteger(v any) (longest int) {
	switch v := v.(type) {
	case []any:
		for _, key := range v {
			longest = max(longest, longestJWKInteger(key))
		}
	case map[string]any:
		for _, name := range []string{"n", "e", "d", "p", "q"} {
			text, _ := v[name].(string)
			// Some encoders add a byte for the sign.
			longest = max(longest, base64.RawURLEncoding.DecodedLen(len(strings.TrimRight(text, "=")))-1)
		}
		longest = max(longest, longestJWKInteger(v["keys"]))
	}
	return longest
}
