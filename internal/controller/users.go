package controller

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/auth/users"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// maxUsers bounds the users that have SCRAM credentials.
const maxUsers = 20_000

// AlterUserScramCredentials makes each valid change, in one entry. When it
// reports success, every live broker checks logins by it.
func (c *Controller) AlterUserScramCredentials(
	ctx context.Context, req *kmsg.AlterUserSCRAMCredentialsRequest,
) *kmsg.AlterUserSCRAMCredentialsResponse {
	ctx, cancel := context.WithTimeout(ctx, defaultRequestTimeout)
	defer cancel()
	changes := users.Changes(req)
	outcomes := c.commitBatch(ctx, len(changes), false, func(d *draft) []error { return d.alterUsers(changes) })
	resp := kmsg.NewPtrAlterUserSCRAMCredentialsResponse()
	resp.Version = req.Version
	for i, err := range outcomes {
		resp.Results = append(resp.Results, changes[i].Outcome(err))
	}
	return resp
}

func (d *draft) alterUsers(changes []users.Change) []error {
	d.storeInitialUsers()
	outcomes := make([]error, len(changes))
	count := d.image.UserCount()
	for i, change := range changes {
		old := d.image.User(change.Name)
		switch next, err := change.Apply(old); {
		case err != nil:
			outcomes[i] = err
		case old == nil && count >= maxUsers:
			outcomes[i] = kafka.Errorf(kerr.PolicyViolation, "at most %d users may have SCRAM credentials", maxUsers)
		default:
			if old == nil {
				count++
			}
			d.beginUsers()
			d.add(metadata.Record{SetUser: &metadata.UserChange{Name: change.Name, Credentials: next}})
		}
	}
	return outcomes
}

// beginUsers comes before any user is stored.
func (d *draft) beginUsers() {
	if !d.image.EverHadUsers() {
		d.addVisibly(metadata.Record{SetDecoyKey: []byte(rand.Text())})
	}
}

// storeInitialUsers acts only on a cluster that never had a user, so that none
// who was deleted or changed comes back.
func (d *draft) storeInitialUsers() {
	initial := d.settings.InitialUsers
	if len(initial) == 0 || d.image.EverHadUsers() {
		return
	}
	names := slices.Sorted(maps.Keys(initial))
	d.beginUsers()
	var records []metadata.Record
	for _, name := range names {
		records = append(records, metadata.Record{SetUser: &metadata.UserChange{Name: name, Credentials: initial[name]}})
	}
	d.addVisibly(records...)
	d.log(zap.InfoLevel, "stored the cluster's initial users", zap.Strings("users", names))
}
