package demo

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"time"

	_ "modernc.org/sqlite" // the driver
)

const anyPort = "127.0.0.1:0"

// service is a system of record: an HTTP server with a SQLite database of its own.
type service struct {
	name, url string
	db        *sql.DB
	server    *http.Server
}

// response is a service's answer.
type response struct {
	status     int
	body, etag string
}

func respond(status int, format string, args ...any) response {
	return response{status: status, body: fmt.Sprintf(format, args...)}
}

func (r response) Error() string { return fmt.Sprintf("%d %s", r.status, r.body) }

// err returns the response as an error, unless it is a success.
func (r response) err() error {
	if r.status < http.StatusMultipleChoices {
		return nil
	}
	return r
}

func etag(version int) string { return strconv.Quote("v" + strconv.Itoa(version)) }

// handler answers a request within one transaction, which is committed only for a success.
type handler func(tx *sql.Tx, r *http.Request, body []byte) (response, error)

func startService(name, file, schema string, routes map[string]handler) (*service, error) {
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(file)}).EscapedPath())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // so transactions take turns
	if _, err := db.Exec(schema); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	mux := http.NewServeMux()
	s := &service{
		name:   name,
		url:    "http://" + listener.Addr().String(),
		db:     db,
		server: &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute},
	}
	for pattern, handle := range routes {
		mux.Handle(pattern, http.MaxBytesHandler(s.serve(handle), 1<<20))
	}
	go func() { _ = s.server.Serve(listener) }() // until close
	return s, nil
}

func (s *service) close() error { return errors.Join(s.server.Close(), s.db.Close()) }

func (s *service) serve(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer, err := s.transact(handle, r)
		if errors.Is(err, sql.ErrNoRows) {
			answer = respond(http.StatusNotFound, "not found")
		} else if err != nil {
			answer = respond(http.StatusInternalServerError, "%v", err)
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		if answer.etag != "" {
			w.Header().Set("ETag", answer.etag)
		}
		w.WriteHeader(answer.status)
		_, _ = io.WriteString(w, answer.body)
	}
}

func (s *service) transact(handle handler, r *http.Request) (response, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return response{}, err
	}
	tx, err := s.db.BeginTx(r.Context(), nil)
	if err != nil {
		return response{}, err
	}
	defer func() { _ = tx.Rollback() }()
	answer, err := handle(tx, r, body)
	if err == nil && answer.err() == nil {
		err = tx.Commit()
	}
	return answer, err
}

// send makes a request to the service, over HTTP.
func (s *service) send(ctx context.Context, method, path string, header http.Header, body []byte) (response, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return response{}, err
	}
	if header != nil {
		request.Header = header
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return response{}, err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	return response{status: reply.StatusCode, body: string(text), etag: reply.Header.Get("ETag")}, err
}
