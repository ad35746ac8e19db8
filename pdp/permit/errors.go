package permit

import "errors"

// Every error from a check wraps one of these. Whichever it is, do not make the change.
var (
	// ErrMalformed says that the text is not a permit token: not a JWT, or of another algorithm or type.
	ErrMalformed = errors.New("not a permit token")
	// ErrUnknownKey says that the key is not among the server's: it never was, or it is revoked or long retired.
	ErrUnknownKey = errors.New("the permit's key is unknown")
	// ErrSignature says that the token was forged or altered.
	ErrSignature = errors.New("the permit's signature is wrong")
	// ErrIssuer says that the token names a server other than Config.Issuer.
	ErrIssuer = errors.New("the permit is from another issuer")
	// ErrAudience says that the token is meant for another receiver.
	ErrAudience = errors.New("the permit is for another audience")
	// ErrExpired says that the permit's time has passed.
	ErrExpired = errors.New("the permit has expired")
	// ErrTool says that the permit is for another tool.
	ErrTool = errors.New("the permit is for another tool")
	// ErrResource says that the permit is for another resource.
	ErrResource = errors.New("the permit is for another resource")
	// ErrRequest says that the permit is for another request.
	ErrRequest = errors.New("the permit is for another request")
	// ErrArgs says that the args are not those that were verified.
	ErrArgs = errors.New("the permit is for other args")
	// ErrState says that a precondition no longer holds.
	ErrState = errors.New("the state has changed since the permit was issued")
	// ErrKeysUnavailable says that the keys could not be fetched. Unlike the others, it says nothing about the
	// token.
	ErrKeysUnavailable = errors.New("the keys that check permits are unavailable")
)
