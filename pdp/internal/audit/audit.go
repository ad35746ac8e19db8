// Package audit is the auditor's client: it lists, exports and prunes a log, and verifies a server's log or an
// export with only the public key. Verifying reads each entry once, in memory that does not grow with the log.
package audit

import (
	"fmt"
	"time"

	"golang.org/x/mod/sumdb/note"
)

// Options says what to check a log against.
type Options struct {
	// Key must have signed the log. If it is nil, the key that comes with the log is taken on trust,
	// which shows damage but not forgery.
	Key note.Verifier
	// Earlier is a signed checkpoint that the log must extend, or empty.
	Earlier string
	// Progress, if set, is told how many entries have been read.
	Progress func(done, total int64)
}

// Report says what was found. If it has a Fault, the other fields cover only the entries before it.
type Report struct {
	Verified bool   `json:"verified"`
	Fault    *Fault `json:"fault,omitempty"`
	// Key names the key that signed the log.
	Key string `json:"key"`
	// KeyOnTrust says that the key came from the server or export that was being checked.
	KeyOnTrust bool        `json:"key_on_trust"`
	Checkpoint Checkpoint  `json:"checkpoint"`
	Earlier    *Checkpoint `json:"earlier,omitempty"`
	// Erased counts the entries that have no payload.
	Erased int64 `json:"erased"`
	// Restores lists the restores whose entries have not been erased.
	Restores []Restore `json:"restores,omitempty"`
}

// Restore is an entry at which the log continued from a backup.
type Restore struct {
	Index          int64     `json:"index"`
	PreviousOrigin string    `json:"previous_origin"`
	BackupTime     time.Time `json:"backup_time"`

	backupSize int64
}

// Fault is the first thing that is wrong with a log.
type Fault struct {
	Kind Kind `json:"kind"`
	// Index is the entry at which it shows.
	Index int64 `json:"index"`
	// Line is the export's line at which it shows, if it shows at one.
	Line    int64  `json:"line,omitempty"`
	Message string `json:"message"`
}

func (f *Fault) Error() string {
	if f.Line > 0 {
		return fmt.Sprintf("line %d: %s", f.Line, f.Message)
	}
	return f.Message
}

// Kind is a kind of Fault.
type Kind string

// The kinds of Fault.
const (
	Unsigned      Kind = "unsigned"       // the key has not signed the log's checkpoint
	Unreadable    Kind = "unreadable"     // a line or a payload cannot be decoded
	Altered       Kind = "altered"        // an entry is not the one that was hashed
	Missing       Kind = "missing"        // an entry was removed, or moved
	Repeated      Kind = "repeated"       // an entry comes twice
	Appended      Kind = "appended"       // an entry lies beyond the checkpoint
	CutOff        Kind = "cut_off"        // the entries end before the checkpoint does
	WrongEvent    Kind = "wrong_event"    // an export's event is not what its payload says
	Erased        Kind = "erased"         // no logged prune covers an erased payload
	TimeBackwards Kind = "time_backwards" // an entry is older than the one before it
	CutBack       Kind = "cut_back"       // the log is shorter than at the earlier checkpoint
	Rewritten     Kind = "rewritten"      // the log does not begin as it did at the earlier checkpoint
	Forgotten     Kind = "forgotten"      // a restore dropped entries of the earlier checkpoint
	OtherLog      Kind = "other_log"      // a checkpoint is of another log
)
