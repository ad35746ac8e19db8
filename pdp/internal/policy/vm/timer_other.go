//go:build !linux && !darwin

package vm

import "time"

// CPU is wall time where a thread's processor time cannot be read.
func (c systemClock) CPU() time.Duration { return c.Wall() }
