package vm

import (
	"encoding/json"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSprintf_Numbers_PrintAsDecimals(t *testing.T) {
	for _, c := range []struct{ format, args, want string }{
		{"%f %.2f %e %g", `[240, 240, 240, 240]`, "240.000000 240.00 2.400000e+02 240"},
		{"%.2f %.2f %.0f %.2f %.2f", `[2.675, 1.005, 2.5, -0.001, 99.999]`, "2.68 1.01 3 0.00 100.00"},
		{"%v %v %v %v", `[1000000.0, 1234567.5, 1e21, 0.00001]`, "1000000 1234567.5 1000000000000000000000 0.00001"},
		{"%d %05d %x %d", `[240.0, 2.4e2, 255.0, 1e20]`, "240 00240 ff 100000000000000000000"},
		{
			"%.2f %v", `[12345678901234567890.125, 0.1234567890123456789]`,
			"12345678901234567890.13 0.1234567890123456789",
		},
		{"%[1]d %.1[1]f", `[7]`, "7 7.0"},
		{"%*.*f|", `[7, 2, 3]`, "   3.00|"},
		{"%d %s", `[1.5, 2]`, "%!d(float64=1.5) %!s(int64=2)"},
		{"%s %v %.1f", `["a", [1, true], 2]`, "a [1, true] 2.0"},
	} {
		got, err := evalExpression(t, "sprintf(input[0], input[1])", []any{c.format, parseJSON(t, c.args)})
		require.NoError(t, err)
		require.Equal(t, strconv.Quote(c.want), got)
	}
}

// These numbers are exact in binary, and none is rounded at a half.
func TestSprintf_FlagsWidthsAndPrecisions_AreThoseOfFloats(t *testing.T) {
	e := evaluatorFor(t, "package p\nr := sprintf(input[0], [input[1]])", nil, "r")
	for _, number := range []float64{0, 1, -240, 999999, 1e6, 1234567, 1e22, 1.0 / 4096, 3.0 / 65536, -99.9990234375} {
		for _, flags := range []string{"", "+", " ", "-", "0", "+0"} {
			for _, size := range []string{"", "14", ".3", "14.4", ".20"} {
				for _, verb := range "feEgG" {
					format := "%" + flags + size + string(verb)
					got, err := e.Eval(Env{Input: []any{format, json.Number(strconv.FormatFloat(number, 'f', -1, 64))}})
					require.NoError(t, err)
					require.Equal(t, fmt.Sprintf(format, number), got[0].Value, "%s of %v", format, number)
				}
			}
		}
	}
}
