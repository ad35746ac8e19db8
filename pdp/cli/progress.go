package cli

import (
	"fmt"
	"os"
	"time"
)

// progress keeps one line on standard error up to date, if that is a terminal.
type progress struct {
	doing    string
	terminal bool
	due      time.Time
	width    int
}

const progressEvery = 200 * time.Millisecond

// startProgress waits before it first draws, so that quick work shows nothing.
func startProgress(doing string) *progress {
	return &progress{doing: doing, terminal: isTerminal(os.Stderr), due: time.Now().Add(progressEvery)}
}

// show says how many of the log's entries are done.
func (p *progress) show(done, total int64) {
	if !p.terminal || total == 0 || time.Now().Before(p.due) {
		return
	}
	line := fmt.Sprintf("%s: %d%% of %d entries", p.doing, 100*done/total, total)
	p.due, p.width = time.Now().Add(progressEvery), max(p.width, len(line))
	fmt.Fprintf(os.Stderr, "\r%-*s", p.width, line)
}

// clear takes the line away.
func (p *progress) clear() {
	if p.width > 0 {
		fmt.Fprintf(os.Stderr, "\r%*s\r", p.width, "")
	}
}

// then is show for a later step of the work, on the same line.
func (p *progress) then(doing string) func(done, total int64) {
	return func(done, total int64) {
		p.doing = doing
		p.show(done, total)
	}
}
