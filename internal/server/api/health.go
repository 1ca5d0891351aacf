package api

import (
	"context"

	"highwater/internal/peer"
)

func (r *Router) health(context.Context, *peer.Private) (*peer.Private, error) {
	return r.Health().Reply(), nil
}
