package cli

// policyRemoteCmds are the policy commands that need a server.
type policyRemoteCmds struct {
	Replay policyReplayCmd `cmd:"" help:"Show which recorded decisions a candidate would change."`
	Push   policyPushCmd   `cmd:"" help:"Make a folder or an OPA bundle the active policy."`
	Pull   policyPullCmd   `cmd:"" help:"Save the active policy, or an earlier one, in a new folder."`
	Status policyStatusCmd `cmd:"" help:"Show the active version, and who activated it."`
}
