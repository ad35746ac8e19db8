package words

import (
	"strings"
	"time"
)

// Duration gives 24h0m0s as "24h".
func Duration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
