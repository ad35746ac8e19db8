// Package routes checks every RPC and HTTP route of a real server against a table of who may use it, so that a new
// one cannot be left open by accident. A new API adds its rows to table_test.go.
package routes
