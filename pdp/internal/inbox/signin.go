package inbox

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/signin"
)

// Provider is an outside place at which people sign in. Both methods are given the same secret,
// which is new for each attempt and is kept by the browser that makes it.
type Provider interface {
	// AuthorizationURL gives the page that sends a person back to CallbackPath.
	AuthorizationURL(ctx context.Context, secret string) (string, error)
	// Callback says who came back with this query. Their Issuer must be set. Its error is shown to them.
	Callback(ctx context.Context, secret string, query url.Values) (*identity.Principal, error)
}

// CallbackPath is where a Provider sends people back to.
const CallbackPath = "/sign-in/callback"

const (
	providerPath  = "/sign-in/provider"
	attemptCookie = "attempt"
	attemptLife   = 10 * time.Minute
)

type signInView struct {
	next     string
	provider string // its link, if there is one
	alert    string
}

func (d *door) signInPage(next string, trouble *problem) *page {
	view := signInView{next: localAddress(next), alert: trouble.message}
	if d.Provider != nil { // on the public host, to which the provider will send them back
		view.provider = d.PublicURL + providerPath + "?next=" + url.QueryEscape(view.next)
	}
	return &page{title: "Sign in", body: signInBody(view), status: trouble.status}
}

func (d *door) signInForm(v *visit) (*page, error) {
	query, trouble := v.URL.Query(), new(problem)
	if query.Has("unsent") {
		trouble.message = "Your session had ended, so your answer was not recorded. Sign in and give it again."
	}
	return d.signInPage(query.Get("next"), trouble), nil
}

// signIn takes a token or a whole sign-in link, in one field.
func (d *door) signIn(v *visit) (*page, error) {
	if err := v.readForm(maxSignInBytes); err != nil {
		return nil, err
	}
	start, secret := d.Service.SignIns().WithToken, strings.TrimSpace(v.PostForm.Get("credential"))
	if secret == "" {
		return d.signInPage(v.PostForm.Get("next"), &problem{status: http.StatusBadRequest, message: "Paste a token or a sign-in link."}), nil
	}
	if _, fragment, isLink := strings.Cut(secret, "#"); isLink {
		start, secret = d.Service.SignIns().WithLink, fragment
	}
	session, err := start(v.Context(), secret)
	return d.enter(v, v.PostForm.Get("next"), session, err), nil
}

// enter gives the browser its new session, or shows why there is none.
func (d *door) enter(v *visit, next string, session signin.SignIn, err error) *page {
	if err != nil {
		return d.signInPage(next, d.problemOf(err))
	}
	d.site.setCookie(v.w, sessionCookie, session.Secret, session.Lifetime)
	d.join(v, session.Secret)
	return &page{redirect: v.link(localAddress(next))}
}

func (d *door) signOut(v *visit) (*page, error) {
	if err := d.Service.SignIns().SignOut(v.Context(), v.session); err != nil {
		return nil, err
	}
	d.site.setCookie(v.w, sessionCookie, "", forget)
	return &page{redirect: "/sign-in"}, nil
}

func providerProblem(status int, err error) *problem {
	return &problem{status: status, message: err.Error()}
}

func (d *door) leaveForProvider(v *visit) (*page, error) {
	secret, next := rand.Text(), localAddress(v.URL.Query().Get("next"))
	address, err := d.Provider.AuthorizationURL(v.Context(), secret)
	if err != nil {
		return d.signInPage(next, providerProblem(http.StatusBadGateway, err)), nil
	}
	d.site.setCookie(v.w, attemptCookie, url.Values{"secret": {secret}, "next": {next}}.Encode(), attemptLife)
	return &page{redirect: address}, nil
}

func (d *door) returnFromProvider(v *visit) (*page, error) {
	var attempt url.Values
	if cookie, err := v.Cookie(d.site.cookieName(attemptCookie)); err == nil {
		attempt, _ = url.ParseQuery(cookie.Value) // what is missing is refused below
	}
	secret, next := attempt.Get("secret"), attempt.Get("next")
	if secret == "" {
		return d.signInPage(next, &problem{status: http.StatusForbidden, message: "That sign-in took too long, or began in another browser. Start again."}), nil
	}
	d.site.setCookie(v.w, attemptCookie, "", forget)
	who, err := d.Provider.Callback(v.Context(), secret, v.URL.Query())
	if err != nil {
		return d.signInPage(next, providerProblem(http.StatusForbidden, err)), nil
	}
	session, err := d.Service.SignIns().WithProvider(v.Context(), who)
	return d.enter(v, next, session, err), nil
}
