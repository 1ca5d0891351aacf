package controller

import (
	"context"

	"highwater/internal/kafka"
	"highwater/internal/quota"
)

type mutationsKey struct{}

// WithMutations returns a context under which the partitions that a request
// creates or deletes must be admitted by m.
func WithMutations(ctx context.Context, m *quota.Mutations) context.Context {
	return context.WithValue(ctx, mutationsKey{}, m)
}

func mutationsOf(ctx context.Context) *quota.Mutations {
	m, _ := ctx.Value(mutationsKey{}).(*quota.Mutations)
	return m
}

// admit charges for a topic's partitions. Internal topics are free: they are
// made for everyone, in the name of whichever client came first.
func (d *draft) admit(topic string, partitions int) error {
	if kafka.IsInternalTopic(topic) {
		return nil
	}
	return d.mutations.Admit(d.now, partitions)
}
