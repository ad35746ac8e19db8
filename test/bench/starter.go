package main

import (
	"fmt"
	"math/rand/v2"
)

// variety is how many different calls a workload has, before ids and actors.
const variety = 4096

// starter is 70% refunds and 20% reads that are allowed, and 10% calls that are denied.
func starter() *workload { return newWorkload(nil, variety, everyday) }

// starterWithReviews has one call in ten that needs review.
func starterWithReviews() *workload {
	return newWorkload(nil, variety, func(r *rand.Rand) sample {
		if r.IntN(10) == 0 {
			return largeRefund(r)
		}
		return everyday(r)
	})
}

// reviewed has only calls that need review.
func reviewed() *workload { return newWorkload(nil, variety, largeRefund) }

func everyday(r *rand.Rand) sample {
	s := refund(r, float64(1+r.IntN(maxRefund*100))/100)
	n := r.IntN(100)
	switch {
	case n < 20:
		s.tool, s.args, s.state = "get_invoice", nil, nil
	case n < 24:
		s.roles, s.want = []string{"sales"}, notAllowed
	case n < 27:
		s.tool, s.args, s.want = "delete_customer", nil, notAllowed
	case n < 30:
		s.tool, s.args, s.want = "send_payment_reminder", object{"template": "first"}, denied("wrong_state")
	}
	return s
}

// largeRefund may also be over its actor's budget, which the same approval covers.
func largeRefund(r *rand.Rand) sample {
	s := refund(r, float64(101+r.IntN(400)))
	s.want = overThreshold
	return s
}

func refund(r *rand.Rand, amount float64) sample {
	s := sample{
		tool:     "create_refund",
		resource: fmt.Sprint("invoice-", r.IntN(1_000_000)),
		args:     object{"amount": amount, "currency": oneOf(r, "EUR", "USD", "GBP")},
		state:    object{"status": "paid", "dispute_hold": false},
		want:     allowed,
	}
	if r.IntN(2) == 0 {
		s.args["reason"] = oneOf(r, "Charged twice.", "The parcel never arrived.", "Cancelled within the trial period.")
	}
	return s
}

func oneOf(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }
