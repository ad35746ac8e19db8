//go:build !unix

package privatefile

// giveToOwner has nothing to do: here a new file takes its folder's permissions.
func giveToOwner(_, _ string) error { return nil }

// syncFolder has nothing to do: here a folder cannot be synced.
func syncFolder(string) error { return nil }
