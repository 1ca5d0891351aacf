package users

import (
	"bytes"
	"context"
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
	if d.Own == nil || d.Own.Name != name || d.Own.Mechanism != mechanism {
		return accepted, nil
	}
	own, err := d.Own.saltedLike(credential)
	return append(accepted, own), err
}

// Login is a SCRAM user whose password is at hand.
type Login struct {
	Name, Password, Mechanism string

	mu      sync.Mutex
	derived auth.Credential // the latest, as deriving takes milliseconds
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
