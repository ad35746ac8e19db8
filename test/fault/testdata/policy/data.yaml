schemas:
  note: &payment
    args:
      type: object
      required: [account, amount]
      properties:
        account: {type: string}
        amount: {type: integer}
  refund: *payment
  credit: *payment
