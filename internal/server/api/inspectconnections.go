package api

import (
	"context"
	"time"

	"highwater/internal/auth"
	"highwater/internal/coordinator/txnlink"
	"highwater/internal/inspect/facts"
	"highwater/internal/server"
	"highwater/internal/wait"
)

// watchConnections counts twice, so that nobody keeps rates while nobody asks.
func watchConnections(ctx context.Context, call *server.Call, period time.Duration) (all []facts.Connection) {
	before := map[uint64]server.Connection{}
	for _, c := range call.Others() {
		before[c.Serial] = c
	}
	wait.Sleep(ctx, period)
	for _, c := range call.Others() {
		was := before[c.Serial]
		all = append(all, facts.Connection{
			Address: c.Remote, Listener: c.Listener.Name, Principal: string(c.Principal), Age: time.Since(c.Opened),
			ClientID: c.ClientID, SoftwareName: c.SoftwareName, SoftwareVersion: c.SoftwareVersion,
			Node:    c.FromNode || c.Principal == auth.Self || c.SoftwareName == "" && (!c.Listener.Clients || txnlink.IsClientID(c.ClientID)),
			Total:   facts.Traffic{Requests: c.Requests, BytesIn: c.BytesIn, BytesOut: c.BytesOut},
			Watched: facts.Traffic{Requests: c.Requests - was.Requests, BytesIn: c.BytesIn - was.BytesIn, BytesOut: c.BytesOut - was.BytesOut},
		})
	}
	return all
}
