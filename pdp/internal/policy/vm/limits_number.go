package vm

import (
	"math"
	"strconv"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// approximate reads a number as a float. It is infinite beyond a float's range, and zero for no number.
func approximate(number string) float64 {
	value, _ := strconv.ParseFloat(number, 64)
	return value
}

func shiftDigits(args arguments) float64 { return approximate(args.number(1)) * math.Log10(2) }

func rangeCount(hasStep bool) measure {
	return func(args arguments) float64 {
		step := "1"
		if hasStep {
			step = args.number(2)
		}
		if args.number(0) == "" || args.number(1) == "" || approximate(step) < 1 {
			return 0
		}
		// The ends may differ only in digits that a float would lose.
		span, err := subtract.apply(args.number(1), args.number(0))
		if err == nil && step != "1" {
			span, err = divide.apply(span, step)
		}
		if err != nil {
			return math.Inf(1)
		}
		return math.Floor(math.Abs(approximate(span))) + 1
	}
}

func rangeSize(hasStep bool) measure {
	count := rangeCount(hasStep)
	return func(args arguments) float64 {
		return count(args) * max(writtenDigits(args.number(0)), writtenDigits(args.number(1)))
	}
}

// writtenDigits is about the length of a number when it is written without an exponent.
func writtenDigits(number string) float64 {
	length := float64(len(number))
	if i := strings.IndexAny(number, "eE"); i >= 0 {
		length += math.Abs(approximate(number[i+1:]))
	}
	return length
}

// compareSteps is the cost of comparing v with another value. OPA compares a long number as a big fraction.
func compareSteps(v ast.Value) (total float64) {
	const shortNumber, stepsPerLongNumber = 18, 500
	eachValue(v, 0, func(v ast.Value, _ int) bool {
		total++
		switch v := v.(type) {
		case ast.String:
			total += float64(len(v) / 256)
		case ast.Number:
			if digits := writtenDigits(string(v)); digits > shortNumber {
				total += stepsPerLongNumber + digits
			}
		}
		return total <= maxSteps
	})
	return total
}

func sortSteps(args arguments) float64 {
	return compareSteps(args.value(0)) * math.Log2(1+length(args.value(0)))
}
