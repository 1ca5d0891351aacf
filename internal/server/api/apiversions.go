package api

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/server"
)

var softwareLabel = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?$`)

// features are fixed: each is supported and finalized at one level. Tools infer
// the release from metadata.version, and clients choose protocols by the others.
var features = []struct {
	name  string
	level int16
}{
	{"group.version", 1},
	{"metadata.version", 33}, // Kafka 4.4's.
	{"transaction.version", 2},
}

// featuresEpoch must rise whenever features changes: clients keep the newest that they have seen.
const featuresEpoch = 2

func (r *Router) apiVersions(_ context.Context, call *server.Call, req *kmsg.ApiVersionsRequest) kmsg.Response {
	resp := kmsg.NewPtrApiVersionsResponse()
	if err := r.checkGreeting(req); err != nil {
		resp.ErrorCode = kafka.ErrorCode(err)
		return resp
	}
	if req.Version >= 3 {
		call.NoteSoftware(req.ClientSoftwareName, req.ClientSoftwareVersion)
	}
	caller := r.audienceOf(call.Listener) & advertised
	for _, row := range r.rows {
		if row.on&caller != 0 && !row.unlisted {
			resp.ApiKeys = append(resp.ApiKeys, row.versions())
		}
	}
	slices.SortFunc(resp.ApiKeys, func(a, b kmsg.ApiVersionsResponseApiKey) int { return cmp.Compare(a.ApiKey, b.ApiKey) })
	for _, f := range features {
		resp.SupportedFeatures = append(resp.SupportedFeatures,
			kmsg.ApiVersionsResponseSupportedFeature{Name: f.name, MinVersion: f.level, MaxVersion: f.level})
		resp.FinalizedFeatures = append(resp.FinalizedFeatures,
			kmsg.ApiVersionsResponseFinalizedFeature{Name: f.name, MinVersionLevel: f.level, MaxVersionLevel: f.level})
	}
	resp.FinalizedFeaturesEpoch = featuresEpoch
	return resp
}

// checkGreeting also sends a client back to its bootstrap servers when this
// address has passed to another node or cluster (KIP-1242).
func (r *Router) checkGreeting(req *kmsg.ApiVersionsRequest) error {
	switch {
	case req.Version < 3:
		return nil
	case !softwareLabel.MatchString(req.ClientSoftwareName) || !softwareLabel.MatchString(req.ClientSoftwareVersion):
		return kerr.InvalidRequest
	case req.Version < 5 || req.ClusterID == nil && req.NodeID == kafka.NoNode:
		return nil
	case req.ClusterID == nil || req.NodeID == kafka.NoNode:
		return kerr.InvalidRequest
	case req.NodeID != r.NodeID || *req.ClusterID != r.clusterID():
		return kerr.RebootstrapRequired
	}
	return nil
}

func (w *row) versions() kmsg.ApiVersionsResponseApiKey {
	return kmsg.ApiVersionsResponseApiKey{ApiKey: w.key.Int16(), MinVersion: w.min, MaxVersion: w.max}
}

// unsupportedVersionRoute tells a newer client, in version 0, how to ask again.
func (w *row) unsupportedVersionRoute() *server.Route {
	return &server.Route{Serve: func(context.Context, *server.Call) (server.Reply, error) {
		resp := kmsg.NewPtrApiVersionsResponse()
		resp.ErrorCode = kerr.UnsupportedVersion.Code
		resp.ApiKeys = append(resp.ApiKeys, w.versions())
		return &wholeReply{response: resp}, nil
	}}
}
