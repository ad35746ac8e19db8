// Package inbox is the inbox: pages on which people sign in and answer reviews. It only translates.
package inbox

//go:generate go tool -modfile=../../../tools.mod templ generate -log-level=warn

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"time"

	"github.com/assent-pdp/assent/pdp/internal/rootkey"
	"github.com/assent-pdp/assent/pdp/internal/service"
)

// Config holds the inbox's parts.
type Config struct {
	Service *service.Service
	Key     *rootkey.Key
	// PublicURL is where people reach the inbox, with no slash at its end.
	PublicURL string
	// Provider signs people in from outside. Without one, its routes do not exist.
	Provider Provider
}

type door struct {
	Config
	site site
}

// Mount adds the inbox's routes.
func Mount(mux *http.ServeMux, config Config) error {
	public, err := url.Parse(config.PublicURL)
	if err != nil {
		return err
	}
	d := &door{Config: config, site: siteAt(public)}
	sameOrigin := http.NewCrossOriginProtection()
	if err := sameOrigin.AddTrustedOrigin(config.PublicURL); err != nil {
		return err
	}
	sameOrigin.SetDenyHandler(d.open(func(*visit) (*page, error) { return nil, errForeignForm }))

	routes := map[string]http.Handler{
		"GET /{$}":           d.signedIn(d.inbox),
		"GET /reviews/{id}":  d.signedIn(d.card),
		"POST /reviews/{id}": d.signedIn(d.answer),
		"GET /status":        d.signedIn(d.status),
		"GET /sign-in":       d.open(d.signInForm),
		"POST /sign-in":      d.open(d.signIn),
		"POST /sign-out":     d.signedIn(d.signOut),
		"GET /assets/{name}": http.HandlerFunc(serveAsset),
	}
	if config.Provider != nil {
		routes["GET "+providerPath] = d.open(d.leaveForProvider)
		routes["GET "+CallbackPath] = d.open(d.returnFromProvider)
	}
	for pattern, handler := range routes {
		mux.Handle(pattern, guarded(sameOrigin.Handler(handler)))
	}
	return nil
}

var guardHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"X-Frame-Options":              "DENY",
	"X-Content-Type-Options":       "nosniff",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "strict-origin", // no-referrer would blank the Origin of our own forms
	"Cache-Control":                "no-store",
}

// A form may hold a whole call's args, at three bytes for each of theirs.
const (
	maxFormBytes   = 4 << 20
	maxSignInBytes = 64 << 10
	formTime       = time.Minute
)

func guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range guardHeaders {
			w.Header().Set(name, value)
		}
		if r.Method == http.MethodPost {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(formTime)) // not every writer has one
		}
		next.ServeHTTP(w, r)
	})
}

//go:embed assets
var assets embed.FS

// assetVersion changes when an asset does, so that browsers may keep them for good.
var assetVersion = func() string {
	sum := sha256.New()
	names, _ := fs.Glob(assets, "assets/*") // embedded files cannot fail
	for _, name := range names {
		content, _ := assets.ReadFile(name)
		sum.Write(content)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
}()

func asset(name string) string { return "/assets/" + name + "?v=" + assetVersion }

func serveAsset(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Get("v") == assetVersion {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, assets, "assets/"+r.PathValue("name"))
}
