package inbox

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/a-h/templ"
	"google.golang.org/grpc/codes"

	"github.com/assent-pdp/assent/pdp/internal/identity"
)

// visit is one request, with the person who made it if they are signed in.
type visit struct {
	*http.Request
	w   http.ResponseWriter
	now time.Time

	who     *identity.Principal
	session string
	// pageKey is in every form, and if keyInLinks in every link too: see site.
	pageKey    string
	keyInLinks bool
}

// page is what a handler answers: a body for the layout, or else a place to go.
type page struct {
	title  string
	body   templ.Component
	status int
	live   *liveness

	redirect string
}

type handler func(*visit) (*page, error)

// section is an entry of the navigation, for people with a role.
type section struct {
	name, path string
	role       identity.Role
}

var sections = []section{
	{"Inbox", "/", identity.Reviewer},
	{"Status", statusPath, identity.Auditor},
}

// link gives the address by which this visitor reaches one of the inbox's own.
func (v *visit) link(address string) string {
	if !v.keyInLinks {
		return address
	}
	u, _ := url.Parse(address) // made here, or by localAddress
	query := u.Query()
	query.Set(pageKeyField, v.pageKey)
	u.RawQuery = query.Encode()
	return u.String()
}

func (v *visit) readForm(limit int64) error {
	v.Body = http.MaxBytesReader(v.w, v.Body, limit)
	if err := v.ParseForm(); err != nil {
		return &problem{http.StatusBadRequest, "That form could not be read", "Nothing was changed: " + err.Error() + "."}
	}
	return nil
}

// open serves a page that needs no sign-in.
func (d *door) open(handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Request: r, w: w, now: d.Service.Now()}
		p, err := handle(v)
		if err != nil {
			trouble := d.problemOf(err)
			p = &page{title: trouble.title, body: problemPage(v, trouble), status: trouble.status}
		}
		if p.redirect != "" {
			http.Redirect(w, r, p.redirect, http.StatusSeeOther)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(cmp.Or(p.status, http.StatusOK))
		_ = layout(v, p).Render(r.Context(), w) // fails only if the visitor has gone
	})
}

// problem is an error as a page tells it.
type problem struct {
	status         int
	title, message string
}

func (p *problem) Error() string { return p.message }

var errForeignForm = &problem{http.StatusForbidden, "That form was not accepted",
	"It came from another site or an earlier sign-in, so nothing was changed. Open the page again and repeat your answer."}

var problems = map[codes.Code]problem{
	codes.InvalidArgument:    {status: http.StatusBadRequest, title: "That could not be used"},
	codes.Unauthenticated:    {status: http.StatusForbidden, title: "You are not signed in"},
	codes.PermissionDenied:   {status: http.StatusForbidden, title: "This is not yours to answer"},
	codes.NotFound:           {status: http.StatusNotFound, title: "There is no such review"},
	codes.FailedPrecondition: {status: http.StatusConflict, title: "That cannot be done now"},
	codes.ResourceExhausted:  {status: http.StatusTooManyRequests, title: "The server is busy"},
	codes.Unavailable:        {status: http.StatusServiceUnavailable, title: "The server is unavailable"},
}

func (d *door) problemOf(err error) *problem {
	if ready, ok := errors.AsType[*problem](err); ok {
		return ready
	}
	status := d.Service.StatusOf(err)
	p := cmp.Or(problems[status.Code()], problem{status: http.StatusInternalServerError, title: "Something went wrong"})
	p.message = status.Message()
	return &p
}
