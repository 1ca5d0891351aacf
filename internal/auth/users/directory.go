package users

import (
	"bytes"
	"context"
	"sync"
	"time"

	"highwater/internal/auth"
	"highwater/internal/metadata"
)

// stalePatience is how long a client's login waits for a restarted node to
// catch up. After that the stored users count, so that an operator can still ask
// a node why it has no quorum.
const stalePatience = 2 * time.Second

// Directory finds the credentials that one listener accepts.
//
// The image decides. Until it shows that the cluster has stored users, the
// initial ones stand in. A login waits while the image cannot be relied on,
// because clients take a refusal as final.
type Directory struct {
	Image   func() *metadata.Image
	Initial Initial
	// Loaded is closed when the image holds all that the node had stored, and
	// Current when it has first caught up with the cluster.
	Loaded, Current <-chan struct{}
	// ForNodes says that Raft arrives here, so a login cannot wait for Current.
	ForNodes bool
	// Own is what the node itself logs in with on this listener, or nil. It is
	// always accepted, or else a node whose image is empty or stale could shut out
	// the very leader that would bring it up to date.
	Own *Login
}

// Credentials returns those that prove a name: none, one or two. Two have the
// same salt and iterations, since a client is told only one of each.
func (d *Directory) Credentials(ctx context.Context, name, mechanism string) ([]auth.Credential, error) {
	isOwn := d.Own != nil && d.Own.Name == name && d.Own.Mechanism == mechanism
	if err := await(ctx, d.Loaded); err != nil {
		return nil, err
	}
	if !d.ForNodes {
		if err := d.awaitCurrent(ctx); err != nil {
			return nil, err
		}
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
	if !isOwn {
		return accepted, nil
	}
	own, err := d.Own.saltedLike(credential)
	return append(accepted, own), err
}

// awaitCurrent has no limit on a node that never saw a user: it may be a wiped
// one, whose initial users the cluster has since deleted.
func (d *Directory) awaitCurrent(ctx context.Context) error {
	if !d.Image().EverHadUsers() {
		return await(ctx, d.Current)
	}
	patient, cancel := context.WithTimeout(ctx, stalePatience)
	defer cancel()
	_ = await(patient, d.Current)
	return ctx.Err()
}

func await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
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
