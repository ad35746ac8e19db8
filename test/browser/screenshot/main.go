//go:build full

// Command screenshot retakes the README's picture of a review's card, from a real server:
//
//	go run -tags full ./test/browser/screenshot docs/images/card.png
package main

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/chromedp/chromedp"

	assentv1 "github.com/assent-pdp/assent/gen/assent/v1"
	"github.com/assent-pdp/assent/pdp/client"
	"github.com/assent-pdp/assent/pdp/pdptest"
	"github.com/assent-pdp/assent/test/browser"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: screenshot FILE.png")
	}
	if err := retake(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func retake(file string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	dir, err := os.MkdirTemp("", "assent-screenshot-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	config := pdptest.Config{DataDir: dir, Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0"}
	config.Service.EvalTimeout = time.Minute
	s, err := pdptest.Serve(ctx, config)
	if err != nil {
		return err
	}
	defer s.Close()
	link, err := linkToRefund(ctx, s.Addr, dir)
	if err != nil {
		return err
	}

	tab, stop, err := browser.Start(ctx)
	if err != nil {
		return err
	}
	defer stop()
	if err := (browser.Screen{Width: 1120, Height: 700, Scale: 1.5, Scheme: "light"}).Use(tab); err != nil {
		return err
	}
	err = chromedp.Do(tab, chromedp.Navigate(link), chromedp.Click(chromedp.CSS("#sign-in button")),
		chromedp.WaitVisible(chromedp.CSS("#answer")))
	if err != nil {
		return err
	}
	return browser.Photograph(tab, file)
}

// linkToRefund opens a review under the starter policy, with some of its budget already spent.
func linkToRefund(ctx context.Context, addr, dir string) (string, error) {
	runner, err := connect(addr, dir, "support-runner", pdptest.Runner)
	if err != nil {
		return "", err
	}
	defer runner.Close()
	reviewer, err := connect(addr, dir, "lee", pdptest.Reviewer)
	if err != nil {
		return "", err
	}
	defer reviewer.Close()

	for _, amount := range []int{95, 80, 100, 45} {
		earlier := pdptest.Refund("", amount)
		earlier.Resource = "invoice-17"
		if _, err := runner.Policy.Verify(ctx, &assentv1.VerifyRequest{Call: earlier}); err != nil {
			return "", err
		}
	}
	refund := pdptest.Refund("req-1", 240)
	refund.ArgsJson = `{"amount": 240, "currency": "EUR"}`
	refund.Note = "The customer was charged twice for March, so I am refunding the second payment."
	checked, err := runner.Policy.Check(ctx, &assentv1.CheckRequest{Call: refund})
	if err != nil {
		return "", err
	}
	link, err := reviewer.SignIn.CreateSignInLink(ctx,
		&assentv1.CreateSignInLinkRequest{ReviewId: checked.GetReview().GetId()})
	return link.GetUrl(), err
}

func connect(addr, dir, id string, role pdptest.Role) (*client.Client, error) {
	token, err := pdptest.AddToken(dir, id, []pdptest.Role{role}, nil)
	if err != nil {
		return nil, err
	}
	return client.Dial(addr, client.Options{Token: token})
}
