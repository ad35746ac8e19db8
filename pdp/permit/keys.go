package permit

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
)

const (
	// keysMaxAge is how long fetched keys are trusted, and so how long a revoked one may still work.
	keysMaxAge = 5 * time.Second
	// fetchGap is the least time between fetches, however many unknown key ids arrive.
	fetchGap     = 250 * time.Millisecond
	fetchTimeout = 3 * time.Second
	maxKeysBytes = 1 << 20
)

// keySet holds keys by id.
type keySet map[string]ed25519.PublicKey

func parseKeys(text []byte) (keySet, error) {
	var published jose.JSONWebKeySet
	if err := json.Unmarshal(text, &published); err != nil {
		return nil, fmt.Errorf("the keys are not a JSON Web Key Set: %w", err)
	}
	keys := keySet{}
	for _, key := range published.Keys {
		if public, ok := key.Key.(ed25519.PublicKey); ok {
			keys[key.KeyID] = public
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("the keys hold no Ed25519 public key: take them from the server's " + KeysPath)
	}
	return keys, nil
}

func (k keySet) find(_ context.Context, id string) (ed25519.PublicKey, error) {
	if key, ok := k[id]; ok {
		return key, nil
	}
	return nil, ErrUnknownKey
}

// remoteKeys follows a server's keys. Checks that need a fetch share one.
type remoteKeys struct {
	url    string
	client *http.Client
	good   atomic.Pointer[fetch] // the last that succeeded

	mu     sync.Mutex
	latest *fetch // it may be waiting for its turn, under way or done
}

// fetch is one request for the keys. Its other fields may be read once done is closed.
type fetch struct {
	done  chan struct{}
	began time.Time
	keys  keySet
	err   error
}

func newRemoteKeys(config Config) (*remoteKeys, error) {
	u, err := url.Parse(config.KeysURL)
	if err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Host == "" {
		return nil, fmt.Errorf("Config.KeysURL must be a URL like https://assent.example.com%s", KeysPath)
	}
	if host := u.Hostname(); u.Scheme == "http" && !config.Plaintext && host != "localhost" &&
		!net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("keys from %s could be swapped on the way: use https, or set Config.Plaintext",
			u.Redacted())
	}
	return &remoteKeys{url: config.KeysURL, client: &http.Client{
		Transport: config.Transport,
		Timeout:   fetchTimeout,
		// A redirect could lead from https to http.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// find refuses an id only if it is missing from a fetch that began after find was called. It waits for the next
// fetch if it must: otherwise a stream of made-up ids could keep a new key from being found.
func (r *remoteKeys) find(ctx context.Context, id string) (ed25519.PublicKey, error) {
	if key := r.good.Load().fresh(id); key != nil {
		return key, nil
	}
	var f *fetch
	for range 2 {
		f = r.after(f)
		select {
		case <-f.done:
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: %w", ErrKeysUnavailable, ctx.Err())
		}
		if key := f.fresh(id); key != nil {
			return key, nil
		}
	}
	if f.err != nil {
		return nil, fmt.Errorf("%w: %w", ErrKeysUnavailable, f.err)
	}
	return f.keys.find(ctx, id)
}

func (f *fetch) fresh(id string) ed25519.PublicKey {
	if f == nil || time.Since(f.began) >= keysMaxAge {
		return nil
	}
	return f.keys[id]
}

// after returns the latest fetch, or starts a new one if the caller has already seen the latest.
func (r *remoteKeys) after(seen *fetch) *fetch {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest != seen {
		return r.latest
	}
	var wait time.Duration
	if seen != nil {
		wait = fetchGap - time.Since(seen.began)
	}
	f := &fetch{done: make(chan struct{})}
	r.latest = f
	time.AfterFunc(wait, func() {
		defer close(f.done)
		f.began = time.Now()
		f.keys, f.err = r.get()
		if f.err == nil {
			r.good.Store(f)
		}
	})
	return f
}

func (r *remoteKeys) get() (keySet, error) {
	response, err := r.client.Get(r.url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("Config.KeysURL answered with status %d", response.StatusCode)
	}
	text, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxKeysBytes))
	if err != nil {
		return nil, err
	}
	return parseKeys(text)
}
