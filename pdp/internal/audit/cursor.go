package audit

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/go-json-experiment/json"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/atomicfile"
	"github.com/assent-pdp/assent/pdp/internal/userinput"
)

// Cursor is a reader's place in a log. An index alone is not enough, since a restore uses indexes again.
type Cursor struct {
	NextIndex int64 `json:"next_index"`
	// Origins are those that the log had when it was last read, oldest first.
	Origins []Origin `json:"origins"`
}

// Origin is a name that a log has had from an entry on.
type Origin struct {
	Name       string `json:"name"`
	StartIndex int64  `json:"start_index"`
}

func originsOf(page *assentv1.ListEventsResponse) (origins []Origin) {
	for _, origin := range page.GetOrigins() {
		origins = append(origins, Origin{origin.GetName(), origin.GetStartIndex()})
	}
	return origins
}

func latest(origins []Origin) string {
	if len(origins) == 0 {
		return ""
	}
	return origins[len(origins)-1].Name
}

// firstUnread gives the first entry that the reader has not seen in a log with other origins.
func (c Cursor) firstUnread(now []Origin) (int64, error) {
	if firstOrigin(latest(c.Origins)) != firstOrigin(latest(now)) {
		return 0, fmt.Errorf("the cursor is for the log %s, and this server has %s: use another cursor file",
			latest(c.Origins), latest(now))
	}
	// The two logs are the same up to where either left the last origin that they share.
	read := c.Origins
	for i, origin := range slices.Backward(c.Origins) {
		if j := slices.Index(now, origin); j >= 0 {
			read, now = read[i+1:], now[j+1:]
			break
		}
	}
	index := c.NextIndex
	for _, origin := range slices.Concat(read, now) {
		index = min(index, origin.StartIndex)
	}
	return index, nil
}

// ReadCursor gives nil if the file does not exist.
func ReadCursor(path string) (*Cursor, error) {
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	text, err := userinput.ReadShortFile(path)
	if err != nil {
		return nil, err
	}
	c := &Cursor{NextIndex: -1}
	err = json.Unmarshal([]byte(text), c, json.RejectUnknownMembers(true))
	if err != nil || c.NextIndex < 0 || latest(c.Origins) == "" {
		return nil, fmt.Errorf("%s is not a cursor that `assent audit list` wrote: "+
			"name a new file, and choose where it begins with --start-index", path)
	}
	return c, nil
}

// Write replaces a cursor file in one step.
func (c Cursor) Write(path string) error {
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return atomicfile.Replace(path, append(text, '\n'), 0o600)
}
