package demo

import (
	"database/sql"
	"encoding/json"
	"net/http"
)

// The billing service knows nothing of Assent. It offers what many APIs do: ETags, If-Match and
// idempotency keys.

const billingSchema = `
CREATE TABLE customers (id TEXT PRIMARY KEY);
CREATE TABLE invoices (
	id TEXT PRIMARY KEY, status TEXT NOT NULL, dispute_hold BOOLEAN NOT NULL DEFAULT FALSE,
	memo TEXT NOT NULL DEFAULT '', version INTEGER NOT NULL DEFAULT 1);
CREATE TABLE refunds (idempotency_key TEXT PRIMARY KEY, invoice TEXT NOT NULL, amount TEXT NOT NULL);
CREATE TABLE reminders (idempotency_key TEXT PRIMARY KEY, invoice TEXT NOT NULL, recipient TEXT NOT NULL);

INSERT INTO customers VALUES ('customer-7');
INSERT INTO invoices (id, status) VALUES ('invoice-42', 'paid'), ('invoice-43', 'paid'),
	('invoice-51', 'unpaid'), ('invoice-52', 'unpaid'), ('invoice-53', 'unpaid'),
	('invoice-54', 'unpaid'), ('invoice-55', 'unpaid');`

func startBilling(file string) (*service, error) {
	return startService("billing", file, billingSchema, map[string]handler{
		"GET /invoices/{id}":            getInvoice,
		"PATCH /invoices/{id}":          patchInvoice,
		"POST /invoices/{id}/refunds":   onceIfMatch("refunds", createRefund),
		"POST /invoices/{id}/reminders": onceIfMatch("reminders", sendReminder),
		"DELETE /customers/{id}":        deleteCustomer,
	})
}

type invoice struct {
	Status      string `json:"status"`
	DisputeHold bool   `json:"dispute_hold"`
	Memo        string `json:"memo"`
	version     int
}

func readInvoice(tx *sql.Tx, id string) (found invoice, err error) {
	err = tx.QueryRow(`SELECT status, dispute_hold, memo, version FROM invoices WHERE id = ?`, id).
		Scan(&found.Status, &found.DisputeHold, &found.Memo, &found.version)
	return found, err
}

func getInvoice(tx *sql.Tx, r *http.Request, _ []byte) (response, error) {
	found, err := readInvoice(tx, r.PathValue("id"))
	if err != nil {
		return response{}, err
	}
	text, err := json.Marshal(found)
	return response{status: http.StatusOK, body: string(text), etag: etag(found.version)}, err
}

func patchInvoice(tx *sql.Tx, r *http.Request, body []byte) (response, error) {
	changed, err := readInvoice(tx, r.PathValue("id"))
	if err != nil {
		return response{}, err
	}
	if err := json.Unmarshal(body, &changed); err != nil {
		return respond(http.StatusBadRequest, "%v", err), nil
	}
	_, err = tx.Exec(`UPDATE invoices SET status = ?, dispute_hold = ?, memo = ?, version = version + 1 WHERE id = ?`,
		changed.Status, changed.DisputeHold, changed.Memo, r.PathValue("id"))
	return respond(http.StatusOK, "changed"), err
}

// onceIfMatch allows one write to a table for each idempotency key, and only if the invoice has not changed since
// the sender read it.
func onceIfMatch(table string, write func(tx *sql.Tx, key, invoiceID string, body []byte) (response, error)) handler {
	return func(tx *sql.Tx, r *http.Request, body []byte) (response, error) {
		id, key, seen := r.PathValue("id"), r.Header.Get("Idempotency-Key"), r.Header.Get("If-Match")
		if key == "" || seen == "" {
			return respond(http.StatusPreconditionRequired, "send Idempotency-Key and If-Match"), nil
		}
		// Check the key first: a 412 for a write that already happened would tell the runner that it had not.
		var done bool
		query := `SELECT EXISTS (SELECT 1 FROM ` + table + ` WHERE idempotency_key = ?)`
		if err := tx.QueryRow(query, key).Scan(&done); err != nil || done {
			return respond(http.StatusOK, "done already"), err
		}
		found, err := readInvoice(tx, id)
		if err != nil {
			return response{}, err
		}
		if seen != etag(found.version) {
			return respond(http.StatusPreconditionFailed, "If-Match is %s, but %s is at %s", seen, id,
				etag(found.version)), nil
		}
		if _, err := tx.Exec(`UPDATE invoices SET version = version + 1 WHERE id = ?`, id); err != nil {
			return response{}, err
		}
		return write(tx, key, id, body)
	}
}

// createRefund has no limit of its own, so whatever the stories refuse, Assent refused.
func createRefund(tx *sql.Tx, key, invoiceID string, body []byte) (response, error) {
	var refund struct{ Amount json.Number }
	if err := json.Unmarshal(body, &refund); err != nil {
		return respond(http.StatusBadRequest, "%v", err), nil
	}
	_, err := tx.Exec(`INSERT INTO refunds VALUES (?, ?, ?)`, key, invoiceID, refund.Amount.String())
	return respond(http.StatusCreated, "refunded %s on %s", refund.Amount, invoiceID), err
}

func sendReminder(tx *sql.Tx, key, invoiceID string, body []byte) (response, error) {
	var reminder struct{ To string }
	if err := json.Unmarshal(body, &reminder); err != nil {
		return respond(http.StatusBadRequest, "%v", err), nil
	}
	_, err := tx.Exec(`INSERT INTO reminders VALUES (?, ?, ?)`, key, invoiceID, reminder.To)
	return respond(http.StatusCreated, "sent a reminder of %s to %s", invoiceID, reminder.To), err
}

func deleteCustomer(tx *sql.Tx, r *http.Request, _ []byte) (response, error) {
	_, err := tx.Exec(`DELETE FROM customers WHERE id = ?`, r.PathValue("id"))
	return respond(http.StatusOK, "deleted %s", r.PathValue("id")), err
}
