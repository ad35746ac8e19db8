package audit

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/encoding/protojson"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/internal/ledger"
	"github.com/assent-pdp/assent/pdp/internal/visible"
)

// checkpointLine comes before the entries that it covers.
type checkpointLine struct {
	Checkpoint string `json:"checkpoint"`
	PublicKey  string `json:"public_key"`
}

// entry is any other line.
type entry struct {
	Index       int64          `json:"index"`
	Event       jsontext.Value `json:"event,omitzero"`
	TimeMicros  int64          `json:"time_micros"`
	Payload     []byte         `json:"payload,omitempty"`
	PayloadHash []byte         `json:"payload_hash"`
	// TreeHash is the hash of the largest subtree that ends with this entry. The signed root alone proves the
	// entries. This only locates an altered one.
	TreeHash []byte `json:"tree_hash"`
}

// decode gives nil if the payload is no event.
func (e *entry) decode() *assentv1.Event {
	event, err := ledger.ParsePayload(e.Index, e.TimeMicros, e.Payload)
	if err != nil {
		return nil
	}
	return event
}

// eventJSON leaves out unset fields, so that adding a field to the API does not change how old events are written.
func eventJSON(event *assentv1.Event) (jsontext.Value, error) {
	return protojson.MarshalOptions{UseProtoNames: true}.Marshal(event)
}

// Export writes a server's log as JSON Lines, and checks it on the way against the server's own key.
// A log with a fault is still written whole, as evidence.
func Export(
	ctx context.Context, server assentv1.AuditServiceClient, to io.Writer, progress func(done, total int64),
) (*Report, error) {
	out := bufio.NewWriterSize(to, 1<<16)
	d := &download{server: server, checker: checker{Options: Options{Progress: progress}}, export: &exporter{out}}
	report, err := d.run(ctx)
	if err != nil {
		return nil, err
	}
	return report, out.Flush()
}

type exporter struct{ out *bufio.Writer }

func (x *exporter) entry(e *entry, event *assentv1.Event) error {
	if event != nil {
		e.Event, _ = eventJSON(event) // only a damaged entry has none, and it is written without
	}
	return x.write(e)
}

func (x *exporter) write(line any) error {
	text, err := json.Marshal(line)
	if err != nil {
		return err
	}
	_, _ = x.out.WriteString(visible.JSON(string(text))) // the next write repeats its error
	return x.out.WriteByte('\n')
}

// maxLine is far above any entry that a server can send, and stops a file with no line ends.
const maxLine = 256 << 20

var errNoExport = errors.New("it does not begin with a checkpoint: give a whole file from `assent audit export`")

// VerifyExport checks an export. An error means that it could not be checked.
func VerifyExport(ctx context.Context, export io.Reader, options Options) (*Report, error) {
	c := &checker{Options: options}
	lines := bufio.NewScanner(transform.NewReader(export, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 1<<16), maxLine)
	var number int64
	for !c.failed() && ctx.Err() == nil && lines.Scan() {
		number++
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		if err := c.line(lines.Bytes()); err != nil {
			return nil, errors.Join(lines.Err(), err)
		}
	}
	err := errors.Join(lines.Err(), ctx.Err())
	switch {
	case err != nil:
		return nil, fmt.Errorf("after line %d: %w", number, err)
	case c.failed():
		c.report.Fault.Line = number
	case c.report.Key == "":
		return nil, errNoExport
	}
	return c.finish(), nil
}

func (c *checker) line(text []byte) error {
	// Unknown members are refused, so that nobody can add unverified text that a reader would trust.
	strictly := json.RejectUnknownMembers(true)
	var e entry
	err := json.Unmarshal(text, &e, strictly)
	if h := (checkpointLine{}); err != nil && json.Unmarshal(text, &h, strictly) == nil {
		return c.checkpoint(h.Checkpoint, h.PublicKey)
	}
	switch {
	case c.report.Key == "":
		return errNoExport
	case errors.Is(err, io.ErrUnexpectedEOF):
		c.fail(CutOff, c.size, "the line is cut off where entry %d should be", c.size)
	case err != nil:
		c.fail(Unreadable, c.size, "entry %d should be here, and this is not an entry: %v", c.size, err)
	default:
		event := e.decode()
		c.entry(&e, event)
		if !c.failed() && !matchesEvent(e.Event, event) {
			c.fail(WrongEvent, e.Index, "the event shown for entry %d is not what its payload says", e.Index)
		}
	}
	return nil
}

// matchesEvent compares JSON rather than decoded messages. The same message has other JSON spellings, and one of
// those could hide an event from a search with jq.
func matchesEvent(shown jsontext.Value, event *assentv1.Event) bool {
	want, err := eventJSON(event)
	if err != nil || want.Compact() != nil {
		return false
	}
	return bytes.Equal(shown, want) ||
		shown.Canonicalize() == nil && want.Canonicalize() == nil && bytes.Equal(shown, want)
}
