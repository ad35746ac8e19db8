package call

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Bounds on a number. They hold every float64 and every 256-bit integer, and keep arithmetic
// quick: 1e1000001 stalls OPA.
const (
	MaxDigits   = 100
	MaxExponent = 400
)

// Number gives the canonical form of a JSON number: its exact value, laid out as RFC 8785 lays out
// a float64. So 240, 240.0 and 2.4e2 agree, and no digit is lost. The text must be a JSON number.
func Number(text string) (json.Number, error) {
	unsigned, negative := strings.CutPrefix(text, "-")
	mantissa, exponentText := unsigned, "0"
	if e := strings.IndexAny(unsigned, "eE"); e >= 0 {
		mantissa, exponentText = unsigned[:e], unsigned[e+1:]
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	if whole == unsigned && len(whole) <= 21 && whole != "0" {
		return json.Number(text), nil
	}

	digits := strings.TrimLeft(whole+fraction, "0")
	point := len(digits) - len(fraction) // the value is 0.digits × 10^point
	digits = strings.TrimRight(digits, "0")
	if digits == "" {
		return "0", nil
	}
	if len(digits) > MaxDigits {
		return "", fmt.Errorf("a number has %d significant digits, over the limit of %d", len(digits), MaxDigits)
	}
	exponent, err := strconv.ParseInt(exponentText, 10, 32)
	point += int(exponent)
	if err != nil || point-1 > MaxExponent || point-1 < -MaxExponent {
		return "", fmt.Errorf("a number's exponent is beyond the limit of ±%d", MaxExponent)
	}
	if negative {
		return json.Number("-" + layOut(digits, point)), nil
	}
	return json.Number(layOut(digits, point)), nil
}

func layOut(digits string, point int) string {
	switch {
	case point > 21 || point <= -6:
		if len(digits) > 1 {
			digits = digits[:1] + "." + digits[1:]
		}
		return fmt.Sprintf("%se%+d", digits, point-1)
	case point >= len(digits):
		return digits + strings.Repeat("0", point-len(digits))
	case point > 0:
		return digits[:point] + "." + digits[point:]
	default:
		return "0." + strings.Repeat("0", -point) + digits
	}
}

// fromFloat gives the canonical form of a number whose size is below 2^53.
func fromFloat(f float64) json.Number {
	if whole := int64(f); float64(whole) == f {
		return json.Number(strconv.FormatInt(whole, 10))
	}
	return json.Number(jsontext.Float(f).String())
}
