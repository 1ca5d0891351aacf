package node

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"highwater/config"
	"highwater/internal/auth/jaas"
	"highwater/internal/auth/users"
	"highwater/internal/metadata"
	"highwater/internal/quorum"
)

// stalePatience is how long clients' logins wait for a restarted node to catch
// up. After that its stored users count, so that an operator can still ask it
// why it has no quorum.
const stalePatience = 2 * time.Second

// scramUsers is what a node knows of SCRAM users besides its image.
type scramUsers struct {
	initial users.Initial
	own     map[string]*users.Login // by listener

	// loaded is closed when the image holds all that the node had stored, and
	// current when it has caught up with the cluster, or has had time to.
	loaded, current chan struct{}
}

func loadUsers(cfg *config.Config) (*scramUsers, error) {
	initial, err := users.ParseInitial(cfg.String(users.InitialKey))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", users.InitialKey, err)
	}
	u := &scramUsers{initial: initial, own: make(map[string]*users.Login), loaded: make(chan struct{}), current: make(chan struct{})}
	for _, l := range cfg.Listeners() {
		if !cfg.Protocol(l.Name).SASL() || l.Name != cfg.ControllerListener() && l.Name != cfg.InterBrokerListener() {
			continue
		}
		mechanism, _ := cfg.LoginMechanism(l.Name)
		if _, isScram := users.MechanismNamed(mechanism); !isScram {
			continue
		}
		options, _, err := jaas.ForListener(cfg.ForListener(l.Name), l.Name, mechanism)
		if err != nil {
			return nil, err
		}
		if name, password, ok := options.Login(); ok {
			u.own[l.Name] = &users.Login{Name: name, Password: password, Mechanism: mechanism}
		}
	}
	return u, nil
}

func (n *Node) userDirectory(listener string) *users.Directory {
	d := &users.Directory{Image: n.images.Image, Initial: n.users.initial, Ready: n.users.current, Own: n.users.own[listener]}
	if listener == nodeListener(n.cfg).Name {
		d.Ready = n.users.loaded // To catch up, the node must let the Raft leader in.
	}
	return d
}

// releaseLogins lets SCRAM logins go on as the image becomes fit to judge them.
func (n *Node) releaseLogins(ctx context.Context) {
	if _, err := n.images.Images().Await(ctx, func(im *metadata.Image) bool { return im.Index >= n.quorum.StoredCommit() }); err != nil {
		return
	}
	close(n.users.loaded)
	// A node that never saw a user waits on: it may be a wiped one, whose initial
	// users the cluster has since deleted.
	patient := ctx
	if n.Image().EverHadUsers() {
		var cancel context.CancelFunc
		patient, cancel = context.WithTimeout(ctx, stalePatience)
		defer cancel()
	}
	if _, _ = n.quorum.Status().Await(patient, func(s quorum.Status) bool { return s.CaughtUp }); ctx.Err() != nil {
		return
	}
	close(n.users.current)
	// A controller that has initial users stores them before it unfences a broker.
	if len(n.users.initial) > 0 && n.broker != nil && n.AwaitServing(ctx) == nil && !n.Image().EverHadUsers() {
		n.env.Logger.Warn("the initial users work only until the first user is created, because the controller has none to store",
			zap.String("setting", users.InitialKey))
	}
}
