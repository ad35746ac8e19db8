package vm

import (
	"errors"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// decimal is the number digits × 10^exponent. Its digits neither start nor end with 0, so zero has none.
// It is kept as text so that its size is known before any work is done on it.
type decimal struct {
	negative bool
	digits   string
	exponent int
}

var (
	errNotDecimal    = errors.New("the text is not a decimal number")
	errNumberTooLong = &limitError{"a number is too long", digitLimit}
)

// parseDecimal reads a number, and refuses one that is over digitLimit.
func parseDecimal(text string) (decimal, error) {
	unsigned, negative := strings.CutPrefix(text, "-")
	if !negative {
		unsigned = strings.TrimPrefix(text, "+")
	}
	var exponent int64
	if i := strings.IndexAny(unsigned, "eE"); i >= 0 {
		var err error
		// An exponent that is out of range comes back clamped, which is still far over the limit.
		exponent, err = strconv.ParseInt(unsigned[i+1:], 10, 30)
		if errors.Is(err, strconv.ErrSyntax) {
			return decimal{}, errNotDecimal
		}
		unsigned = unsigned[:i]
	}
	whole, fraction, _ := strings.Cut(unsigned, ".")
	digits := whole + fraction
	if digits == "" || strings.ContainsFunc(digits, func(r rune) bool { return r < '0' || r > '9' }) {
		return decimal{}, errNotDecimal
	}
	d := newDecimal(negative, digits, int(exponent)-len(fraction))
	return d, d.checkSize()
}

func newDecimal(negative bool, digits string, exponent int) decimal {
	digits = strings.TrimLeft(digits, "0")
	if digits == "" {
		return decimal{}
	}
	trimmed := strings.TrimRight(digits, "0")
	return decimal{negative, trimmed, exponent + len(digits) - len(trimmed)}
}

// point is the position of the decimal point, counted from the first digit: 3 for 120, and -1 for 0.05.
func (d decimal) point() int { return len(d.digits) + d.exponent }

func (d decimal) isWhole() bool { return d.exponent >= 0 }

func (d decimal) checkSize() error {
	if max(d.point(), -d.exponent) > maxDigits {
		return errNumberTooLong
	}
	return nil
}

// canonical is the one spelling that every result has: 105, 0.3, -2.5. Only a number that would need over a hundred
// zeros has an exponent, as in 15e399.
func (d decimal) canonical() (string, error) {
	const maxZeros = 100
	if err := d.checkSize(); err != nil {
		return "", err
	}
	if max(d.exponent, -d.point()) > maxZeros {
		return d.sign() + d.digits + "e" + strconv.Itoa(d.exponent), nil
	}
	return d.sign() + d.fixed(0), nil
}

func (d decimal) sign() string {
	if d.negative {
		return "-"
	}
	return ""
}

// fixed writes all of d, without its sign, and with at least the given number of decimal places.
func (d decimal) fixed(places int) string {
	whole, fraction := "0", ""
	switch {
	case d.digits == "":
	case d.isWhole():
		whole = d.digits + strings.Repeat("0", d.exponent)
	case d.point() > 0:
		whole, fraction = d.digits[:d.point()], d.digits[d.point():]
	default:
		fraction = strings.Repeat("0", -d.point()) + d.digits
	}
	fraction += strings.Repeat("0", max(0, places-len(fraction)))
	if fraction == "" {
		return whole
	}
	return whole + "." + fraction
}

// A rounding says whether a number that loses digits moves away from zero. It is given the first digit lost.
type rounding func(negative bool, firstLost byte) bool

func halfAwayFromZero(_ bool, firstLost byte) bool { return firstLost >= '5' }
func towardZero(bool, byte) bool                   { return false }
func towardPositive(negative bool, _ byte) bool    { return !negative }
func towardNegative(negative bool, _ byte) bool    { return negative }

// round keeps the given number of decimal places, which may be negative.
func (d decimal) round(places int, awayFromZero rounding) decimal {
	keep := d.point() + places
	if d.digits == "" || keep >= len(d.digits) {
		return d
	}
	kept, firstLost := "", byte('0')
	if keep >= 0 {
		kept, firstLost = d.digits[:keep], d.digits[keep]
	}
	if !awayFromZero(d.negative, firstLost) {
		return newDecimal(d.negative, kept, -places)
	}
	// Adding one turns the trailing nines into zeros, and raises the digit before them.
	raised := []byte(strings.TrimRight("0"+kept, "9"))
	raised[len(raised)-1]++
	return newDecimal(d.negative, string(raised), len(kept)+1-len(raised)-places)
}

func (d decimal) toAPD() *apd.Decimal {
	converted := &apd.Decimal{Negative: d.negative, Exponent: int32(d.exponent)}
	if d.digits != "" {
		converted.Coeff.SetString(d.digits, 10)
	}
	return converted
}

func fromAPD(d *apd.Decimal) decimal {
	return newDecimal(d.Negative, d.Coeff.String(), int(d.Exponent))
}
