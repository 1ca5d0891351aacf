package wire

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
)

func greeting(version int16) *kmsg.ApiVersionsRequest {
	request := kmsg.NewPtrApiVersionsRequest()
	request.Version, request.ClientSoftwareName, request.ClientSoftwareVersion = version, "wire", "1.0"
	return request
}

func TestEveryApiVersionsVersionListsTheSameAPIs(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		listed := ask[*kmsg.ApiVersionsResponse](c, greeting(0)).ApiKeys
		want(t, listed[0], kmsg.ApiVersionsResponseApiKey{ApiKey: kmsg.Produce.Int16(), MinVersion: 0, MaxVersion: 13}, "Produce")
		for _, v := range c.versions(kmsg.ApiVersions, 0) {
			reply := ask[*kmsg.ApiVersionsResponse](c, greeting(v))
			wantCode(t, reply.ErrorCode, nil, v)
			want(t, reply.ApiKeys, listed, v)
		}
	})
}

func TestTheFeaturesNameTheReleaseAndOnlyProtocolsThatAreServed(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, v := range c.versions(kmsg.ApiVersions, 3) {
			reply := ask[*kmsg.ApiVersionsResponse](c, greeting(v))
			want(t, reply.SupportedFeatures, []kmsg.ApiVersionsResponseSupportedFeature{
				{Name: "group.version", MinVersion: 1, MaxVersion: 1}, {Name: "metadata.version", MinVersion: 33, MaxVersion: 33},
				{Name: "transaction.version", MinVersion: 2, MaxVersion: 2},
			}, v)
			want(t, reply.FinalizedFeatures, []kmsg.ApiVersionsResponseFinalizedFeature{
				{Name: "group.version", MinVersionLevel: 1, MaxVersionLevel: 1}, {Name: "metadata.version", MinVersionLevel: 33, MaxVersionLevel: 33},
				{Name: "transaction.version", MinVersionLevel: 2, MaxVersionLevel: 2},
			}, v)
			want(t, reply.FinalizedFeaturesEpoch >= 0, true, v, "an epoch, without which clients ignore them")
		}
	})
}

func TestANewerClientIsToldOurRangeAndKeepsItsConnection(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		c.send(greeting(99))
		reply := replyTo[*kmsg.ApiVersionsResponse](c, greeting(0))
		wantCode(t, reply.ErrorCode, kerr.UnsupportedVersion)
		want(t, reply.ApiKeys, []kmsg.ApiVersionsResponseApiKey{{ApiKey: kmsg.ApiVersions.Int16(), MaxVersion: 5}})
		wantCode(t, ask[*kmsg.ApiVersionsResponse](c, greeting(5)).ErrorCode, nil)
	})
}

func TestAGreetingMustNameThisNodeOrNone(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		ours := c.metadata(13).ClusterID
		for _, test := range []struct {
			what, software string
			cluster        *string
			node           int32
			err            *kerr.Error
		}{
			{"this node", "wire", ours, 1, nil},
			{"a bad software name", "a b", nil, -1, kerr.InvalidRequest},
			{"only a cluster", "wire", ours, -1, kerr.InvalidRequest},
			{"only a node", "wire", nil, 1, kerr.InvalidRequest},
			{"another node", "wire", ours, 2, kerr.RebootstrapRequired},
			{"another cluster", "wire", new("other"), 1, kerr.RebootstrapRequired},
		} {
			request := greeting(5)
			request.ClientSoftwareName, request.ClusterID, request.NodeID = test.software, test.cluster, test.node
			wantCode(t, ask[*kmsg.ApiVersionsResponse](c, request).ErrorCode, test.err, test.what)
		}
	})
}

func TestVersionsBeyondTheAdvertisedCloseTheConnection(t *testing.T) {
	cluster.Run(t, cluster.Combined(1), func(t *testing.T, nodes *cluster.Cluster) {
		c := connect(t, nodes, 1)
		reply := ask[*kmsg.ApiVersionsResponse](c, greeting(5))
		for _, api := range reply.ApiKeys {
			request := kmsg.RequestForKey(api.ApiKey)
			request.SetVersion(api.MaxVersion + 1)
			if api.ApiKey != kmsg.ApiVersions.Int16() {
				want(t, c.refuses(request), true, kmsg.NameForKey(api.ApiKey))
			}
		}
	})
}
