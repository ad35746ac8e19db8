package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"

	"github.com/assent-pdp/assent/pdp/internal/demo"
)

// Demo tells the stories that the process's arguments name, or all of them. It exits if one fails.
func Demo() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := demo.Run(ctx, os.Stdout, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}
