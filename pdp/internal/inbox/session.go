package inbox

import (
	"crypto/subtle"
	"encoding/base64"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
)

// site is how far the inbox can rely on cookies.
//
// A browser sends a host's cookies to all of its ports. On loopback or without TLS, an agent may be
// serving one of those, and would be handed the session's cookie. So there the cookie is worth
// nothing without the page key, which every link carries and which no other port is ever sent.
type site struct {
	secure     bool
	sharedHost bool
	port       string
}

func siteAt(public *url.URL) site {
	host := public.Hostname()
	address, _ := netip.ParseAddr(host) // a name gives the zero address
	local := address.IsLoopback() || address.IsUnspecified() || strings.HasSuffix("."+host, ".localhost")
	secure := public.Scheme == "https"
	return site{secure: secure, sharedHost: local || !secure, port: public.Port()}
}

// cookieName has the port in it, so that two servers on one host do not sign each other's people out.
func (s site) cookieName(purpose string) string {
	name := "assent-" + purpose + s.port
	if s.secure {
		return "__Host-" + name
	}
	return name
}

// setCookie removes the cookie if life is negative. Lax lets a link in a chat open signed in.
func (s site) setCookie(w http.ResponseWriter, purpose, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: s.cookieName(purpose), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: s.secure, SameSite: http.SameSiteLaxMode,
	})
}

const (
	sessionCookie = "session"
	pageKeyField  = "k"
	forget        = -time.Second
)

func (d *door) join(v *visit, session string) {
	v.session, v.keyInLinks = session, d.site.sharedHost
	v.pageKey = base64.RawURLEncoding.EncodeToString(d.Key.Derive("page key " + session)[:16])
}

func (v *visit) isPageKey(given string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(v.pageKey)) == 1
}

// identify sets v.who to the visitor as they are now, or to nil.
func (d *door) identify(v *visit) error {
	v.who = nil
	for _, cookie := range v.CookiesNamed(d.site.cookieName(sessionCookie)) { // another port can add one
		if d.join(v, cookie.Value); v.keyInLinks && !v.isPageKey(v.URL.Query().Get(pageKeyField)) {
			continue
		}
		who, err := d.Service.SignIns().Person(v.Context(), cookie.Value)
		if err != nil && d.Service.StatusOf(err).Code() != codes.Unauthenticated {
			return err
		}
		if v.who = who; who != nil {
			return nil
		}
	}
	v.session, v.pageKey, v.keyInLinks = "", "", false
	return nil
}

// signedIn serves a page to people. Anyone else is sent to sign in, before anything is looked up.
func (d *door) signedIn(handle handler) http.Handler {
	return d.open(d.whenChanged(func(v *visit) (*page, error) {
		if err := d.identify(v); err != nil {
			return nil, err
		}
		if v.who == nil {
			return &page{redirect: signInAddress(v)}, nil
		}
		if v.Method == http.MethodPost {
			if err := v.readForm(maxFormBytes); err != nil {
				return nil, err
			}
			if !v.isPageKey(v.PostForm.Get(pageKeyField)) {
				return nil, errForeignForm
			}
		}
		return handle(v)
	}))
}

func signInAddress(v *visit) string {
	if v.URL.Path == "/sign-out" {
		return "/sign-in"
	}
	query := url.Values{"next": {localAddress(v.URL.RequestURI())}}
	if v.Method == http.MethodPost {
		query.Set("unsent", "1")
	}
	return "/sign-in?" + query.Encode()
}

// localAddress keeps only an address's path and query, less any page key, so that it cannot lead away.
func localAddress(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "/"
	}
	query := u.Query()
	query.Del(pageKeyField)
	return (&url.URL{Path: path.Clean("/" + u.Path), RawQuery: query.Encode()}).String()
}
