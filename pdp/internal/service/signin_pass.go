package service

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/assent-pdp/assent/pdp/internal/ledger"
)

// A pass is a sign-in link or a session. The ledger keeps its credential in a note, which can be
// found and opened only with both the pass's secret and the root key.
type pass struct {
	secret  string // its expiry in Unix seconds, a dot, and random text
	expires time.Time
	note    string
	key     []byte
}

type passKind string

const (
	linkPass    passKind = "sign-in link"
	sessionPass passKind = "session"
)

const passNotes = "sign-in/"

// passesExpiring starts the notes of passes that expire at a time, so that the expired are one range.
func passesExpiring(at time.Time) string { return fmt.Sprintf("%s%020d/", passNotes, at.Unix()) }

func (s *Service) newPass(kind passKind, life time.Duration) pass {
	return s.passOf(kind, fmt.Sprintf("%d.%s", s.ledger.Now().Add(life).Unix(), rand.Text()))
}

func (s *Service) passOf(kind passKind, secret string) pass {
	digits, _, _ := strings.Cut(secret, ".")
	seconds, _ := strconv.ParseInt(digits, 10, 64) // a malformed secret names no note
	p := pass{secret: secret, expires: time.Unix(seconds, 0), key: s.config.Key.Derive(string(kind) + " key " + secret)}
	p.note = fmt.Sprintf("%s%x", passesExpiring(p.expires), s.config.Key.Derive(string(kind)+" name "+secret))
	return p
}

func (p pass) cipher() (cipher.AEAD, error) {
	block, err := aes.NewCipher(p.key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// clearedPerPass is how many expired passes each new one clears away, so that they cannot pile up.
const clearedPerPass = 64

// keepPass stores a pass, and in the same commit spends another, if one is given.
func (s *Service) keepPass(ctx context.Context, p pass, held credential, spend *pass) error {
	plain, err := json.Marshal(held)
	if err != nil {
		return err
	}
	aead, err := p.cipher()
	if err != nil {
		return err
	}
	sealed := aead.Seal(nil, nil, plain, nil)
	expired, err := s.ledger.ScanNotes(ctx, passNotes, passesExpiring(s.ledger.Now()), clearedPerPass)
	if err != nil {
		return err
	}
	return s.ledger.Do(ctx, ledger.Command{Lane: ledger.ForPeople, Apply: func(tx *ledger.Tx) error {
		if spend != nil {
			if tx.Notes.Get(spend.note) == nil || !tx.Now.Before(spend.expires) {
				return errLinkSpent
			}
			tx.Notes.Put(spend.note, nil)
		}
		for _, row := range expired {
			tx.Notes.Put(row.Key, nil)
		}
		tx.Notes.Put(p.note, wrapperspb.Bytes(sealed))
		return nil
	}})
}

// readPass gives nil for a pass that has expired, has been dropped, or never was.
func (s *Service) readPass(ctx context.Context, p pass) (*credential, error) {
	if !s.ledger.Now().Before(p.expires) {
		return nil, nil
	}
	sealed, err := s.ledger.Note(ctx, p.note)
	if err != nil || sealed == nil {
		return nil, err
	}
	aead, err := p.cipher()
	if err != nil {
		return nil, err
	}
	plain, err := aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return nil, fmt.Errorf("a sign-in's record is damaged: %w", err)
	}
	held := new(credential)
	return held, json.Unmarshal(plain, held)
}

func (s *Service) dropPass(ctx context.Context, p pass) error {
	return s.ledger.Do(ctx, ledger.Command{Lane: ledger.ForPeople, Apply: func(tx *ledger.Tx) error {
		tx.Notes.Put(p.note, nil)
		return nil
	}})
}
