package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/format"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/quorum"
	"highwater/internal/server"
)

// levelHandler has the quorum's leader answer one of the APIs of `broker upgrade`.
func (r *Router) levelHandler(answer func(context.Context, *server.Call) (format.Status, error)) handler {
	return handler{serve: func(_ context.Context, borrowed *server.Call) (server.Reply, error) {
		request, call := privateRequest(borrowed), *borrowed
		call.Body = request.Body
		return &wholeReply{compute: func(ctx context.Context) (kmsg.Response, error) {
			var status format.Status
			forwarded, err := atLeader(ctx, r, &call, request, func(ctx context.Context) (err error) {
				status, err = answer(ctx, &call)
				return err
			})
			if forwarded != nil {
				return forwarded, nil
			}
			return levelReply(&call, status, err)
		}}, nil
	}}
}

func levelReply(call *server.Call, status format.Status, why error) (kmsg.Response, error) {
	reply := format.Reply{ErrorCode: kafka.ErrorCode(why), Status: status}
	if why != nil {
		reply.ErrorMessage = *kafka.ErrorMessage(why)
	}
	body, err := json.Marshal(reply)
	return &peer.Private{APIKey: call.Key, Version: call.Version, Body: body}, err
}

func refuseLevel(call *server.Call, why error) (kmsg.Response, error) {
	return levelReply(call, format.Status{}, why)
}

func (r *Router) describeLevel(ctx context.Context, _ *server.Call) (format.Status, error) {
	description, err := r.Quorum.Describe(ctx)
	if err != nil {
		return format.Status{}, err
	}
	return levelStatus(description, r.Images.Image()), nil
}

func levelStatus(d quorum.Description, image *metadata.Image) format.Status {
	nodes := make(map[int32]format.Node)
	for _, m := range d.Members {
		node := format.Node{ID: m.NodeID, Broker: !m.IsController, Controller: m.IsController, Knows: m.Knows, Running: m.InTouch}
		if twin, wiped := nodes[m.NodeID]; wiped {
			node.Knows, node.Running = min(node.Knows, twin.Knows), node.Running && twin.Running
		}
		nodes[m.NodeID] = node
	}
	for _, b := range image.Brokers() {
		node := nodes[b.ID]
		node.ID, node.Broker = b.ID, true
		nodes[b.ID] = node
	}
	byID := func(a, b format.Node) int { return cmp.Compare(a.ID, b.ID) }
	return format.Status{Level: d.Level, Nodes: slices.SortedFunc(maps.Values(nodes), byID)}
}

func (r *Router) raiseLevel(ctx context.Context, call *server.Call) (format.Status, error) {
	var asked format.Raise
	if err := json.Unmarshal(call.Body, &asked); err != nil {
		return format.Status{}, kafka.Errorf(kerr.InvalidRequest, "malformed request: %w", err)
	}
	before := r.Quorum.Status().Load().Level
	err := r.Controller.RaiseLevel(ctx, asked.Level)
	if errors.Is(err, kerr.NotController) {
		return format.Status{}, fmt.Errorf("%w: %w", quorum.ErrNotLeader, err)
	}
	if asked.Level > before {
		r.trailOf(ctx, call).note(kafka.ErrorCode(err), "raised the format level", zap.Int16("from", int16(before)), zap.Int16("to", int16(asked.Level)))
	}
	return format.Status{}, err
}
