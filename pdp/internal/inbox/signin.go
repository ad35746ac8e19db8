package inbox

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/assent-pdp/assent/pdp/internal/api/admission"
	"github.com/assent-pdp/assent/pdp/internal/identity"
	"github.com/assent-pdp/assent/pdp/internal/signin"
)

// Provider is an identity provider. Both methods are given the same secret, which is new for each
// attempt to sign in and is kept by the browser.
type Provider interface {
	// AuthorizationURL gives the page that sends a person back to CallbackPath.
	AuthorizationURL(ctx context.Context, secret string) (string, error)
	// Callback identifies the person who came back with this query, and sets their Issuer.
	// Its error is shown to them.
	Callback(ctx context.Context, secret string, query url.Values) (*identity.Principal, error)
}

// CallbackPath is where a Provider sends people back to.
const CallbackPath = "/sign-in/callback"

const (
	providerPath    = "/sign-in/provider"
	attemptCookie   = "attempt"
	attemptLifetime = 10 * time.Minute
)

type signInView struct {
	next     string
	provider string // the link to the provider, if there is one
	alert    string
}

func (a *app) signInPage(next string, failure *problem) *page {
	view := signInView{next: localAddress(next), alert: failure.message}
	if a.Provider != nil { // the attempt's cookie must be set on the host that the provider returns to
		view.provider = a.PublicURL + providerPath + "?next=" + url.QueryEscape(view.next)
	}
	return &page{title: "Sign in", body: signInBody(view), status: failure.status}
}

func (a *app) signInForm(req *request) (*page, error) {
	query, failure := req.URL.Query(), new(problem)
	if query.Has("unsent") {
		failure.message = "Your sign-in had ended, so your answer was not recorded. Sign in and give it again."
	}
	return a.signInPage(query.Get("next"), failure), nil
}

// signIn takes a token or a whole sign-in link, in one field.
func (a *app) signIn(req *request) (*page, error) {
	if err := req.admit(admission.SigningIn); err != nil {
		return nil, err
	}
	if err := req.readForm(maxSignInBytes); err != nil {
		return nil, err
	}
	start, secret := a.Service.SignIns().WithToken, strings.TrimSpace(req.PostForm.Get("credential"))
	if secret == "" {
		missing := &problem{status: http.StatusBadRequest, message: "Paste a token or a sign-in link."}
		return a.signInPage(req.PostForm.Get("next"), missing), nil
	}
	if _, fragment, isLink := strings.Cut(secret, "#"); isLink {
		start, secret = a.Service.SignIns().WithLink, fragment
	}
	signIn, err := start(req.Context(), secret)
	return a.finishSignIn(req, req.PostForm.Get("next"), signIn, err), nil
}

// finishSignIn gives the browser its new sign-in, or shows why there is none.
func (a *app) finishSignIn(req *request, next string, signIn signin.SignIn, err error) *page {
	if err != nil {
		return a.signInPage(next, a.problemOf(err))
	}
	a.site.setCookie(req.w, signInCookie, signIn.Secret, signIn.Lifetime)
	a.useSignIn(req, signIn.Secret)
	return &page{redirect: req.link(localAddress(next))}
}

func (a *app) signOut(req *request) (*page, error) {
	if err := a.Service.SignIns().SignOut(req.Context(), req.signInSecret); err != nil {
		return nil, err
	}
	a.site.setCookie(req.w, signInCookie, "", deleteCookie)
	return &page{redirect: "/sign-in"}, nil
}

// providerFailed tells both the person and the operator why a sign-in at the provider failed.
func (a *app) providerFailed(req *request, next string, status int, err error) *page {
	a.Service.SignInFailed(req.Context(), err)
	return a.signInPage(next, &problem{status: status, message: err.Error()})
}

var errNoAttempt = &problem{message: "That sign-in took too long, or began in another browser. Start again."}

func (a *app) redirectToProvider(req *request) (*page, error) {
	secret, next := rand.Text(), localAddress(req.URL.Query().Get("next"))
	address, err := a.Provider.AuthorizationURL(req.Context(), secret)
	if err != nil {
		return a.providerFailed(req, next, http.StatusBadGateway, err), nil
	}
	a.site.setCookie(req.w, attemptCookie, url.Values{"secret": {secret}, "next": {next}}.Encode(), attemptLifetime)
	return &page{redirect: address}, nil
}

func (a *app) returnFromProvider(req *request) (*page, error) {
	if err := req.admit(admission.SigningIn); err != nil {
		return nil, err
	}
	var attempt url.Values
	if cookie, err := req.Cookie(a.site.cookieName(attemptCookie)); err == nil {
		attempt, _ = url.ParseQuery(cookie.Value) // a missing secret is refused below
	}
	secret, next := attempt.Get("secret"), attempt.Get("next")
	if secret == "" {
		return a.providerFailed(req, next, http.StatusForbidden, errNoAttempt), nil
	}
	a.site.setCookie(req.w, attemptCookie, "", deleteCookie)
	who, err := a.Provider.Callback(req.Context(), secret, req.URL.Query())
	if err != nil {
		return a.providerFailed(req, next, http.StatusForbidden, err), nil
	}
	signIn, err := a.Service.SignIns().WithProvider(req.Context(), who)
	if err != nil {
		a.Service.SignInFailed(req.Context(), err)
	}
	return a.finishSignIn(req, next, signIn, err), nil
}
