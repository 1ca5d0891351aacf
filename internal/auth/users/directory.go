package users

import (
	"bytes"
	"context"
	"crypto/hmac"
	"slices"
	"sync"

	"highwater/internal/auth"
	"highwater/internal/metadata"
)

// Directory finds the credentials that one listener accepts.
//
// The image decides. Until it shows that the cluster has stored users, the
// initial ones stand in. A login waits while the image cannot be relied on,
// because clients take a refusal as final.
type Directory struct {
	Image   func() *metadata.Image
	Initial Initial
	// Ready is closed when the image is fit to judge this listener's logins.
	Ready <-chan struct{}
	// Own is what the node itself logs in with on this listener, or nil. It is
	// always accepted, or else a node whose image is empty or stale could shut out
	// the very leader that would bring it up to date.
	Own *Login
}

// Credentials returns those that prove a name: none, one or two. Two have the
// same salt and iterations, since a client is told only one of each.
func (d *Directory) Credentials(ctx context.Context, name, mechanism string) ([]auth.Credential, error) {
	select {
	case <-d.Ready:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	known := d.Initial[name]
	if im := d.Image(); im.EverHadUsers() {
		known = im.User(name)
	}
	var accepted []auth.Credential
	credential, found := known[mechanism]
	if found {
		accepted = append(accepted, credential)
	}
	if !d.Own.is(name, mechanism) {
		return accepted, nil
	}
	own, err := d.Own.saltedLike(credential)
	return append(accepted, own), err
}

// Accepts reports whether a credential that once proved a name still does. The
// node's own password does under any salt, for the cluster may since have chosen one.
func (d *Directory) Accepts(ctx context.Context, name, mechanism string, proved auth.Credential) bool {
	same := func(c auth.Credential) bool { return hmac.Equal(c.StoredKey, proved.StoredKey) }
	if accepted, err := d.Credentials(ctx, name, mechanism); err == nil && slices.ContainsFunc(accepted, same) {
		return true
	}
	if !d.Own.is(name, mechanism) {
		return false
	}
	own, err := d.Own.saltedLike(proved)
	return err == nil && same(own)
}

// Login is a SCRAM user whose password is at hand.
type Login struct {
	Name, Password, Mechanism string

	mu      sync.Mutex
	derived auth.Credential // the latest, as deriving takes milliseconds
}

func (l *Login) is(name, mechanism string) bool {
	return l != nil && l.Name == name && l.Mechanism == mechanism
}

// saltedLike returns the password's credential under the salt of model, or
// under one of its own if model is zero.
func (l *Login) saltedLike(model auth.Credential) (_ auth.Credential, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case model.Salt == nil && l.derived.Salt == nil:
		l.derived, err = FromPassword(l.Mechanism, l.Password, NewSalt(), MinIterations)
	case model.Salt != nil && (model.Iterations != l.derived.Iterations || !bytes.Equal(model.Salt, l.derived.Salt)):
		l.derived, err = FromPassword(l.Mechanism, l.Password, model.Salt, model.Iterations)
	}
	return l.derived, err
}
