package p

total := sum([(item.price * item.quantity) | some item in input.args.items])

allow if {
	every item in input.args.items {
		item.quantity > 0
		count(item.sku) < 12
	}
}

deny contains $"item {i} costs too much" if {
	some i, item in input.args.items
	item.price > 95
}

deny contains "an item is listed twice" if {
	some i, a in input.args.items
	some j, b in input.args.items
	i < j
	a.sku == b.sku
}

review contains {"code": "large_order", "total": total} if total > 1000

preconditions := [name | some name, _ in input.state]

budgets := {i: item.price | some i, item in input.args.items; i < 3}
