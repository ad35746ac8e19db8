package approval

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSession_ThatShrinksLittleByLittle_LetsGoOfItsBase(t *testing.T) {
	const values = 1000
	record := &SessionRecord{}
	for i := range int64(values) {
		record.values = append(record.values,
			&sessionValue{jsonValue: intern(fmt.Appendf(nil, `"%08d"`, i)), byPermit: lifetime{until: 1 + i}})
	}
	session := (*Session)(nil).With(record)
	first := session.base
	for now := range int64(values * 6 / 10) {
		session = session.With(&SessionRecord{time: now})
		assert.Equal(t, session.Len() >= values/2, session.base == first, "with %d values", session.Len())
	}
}
