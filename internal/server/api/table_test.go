package api

import (
	"context"
	"maps"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"highwater/internal/controller"
	"highwater/internal/format"
	"highwater/internal/inspect/facts"
	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/replicamanager"
	"highwater/internal/server"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	clientListener     = server.Listener{Clients: true}
	sharedListener     = server.Listener{Clients: true, Nodes: true}
	controllerListener = server.Listener{Nodes: true, Controller: true}
)

// routerFor has the roles but nothing behind them, which is enough for routing.
func routerFor(isBroker, isController bool) *Router {
	services := Services{Images: metadata.NewStore()}
	if isBroker {
		services.Replicas = new(replicamanager.Manager)
	}
	if isController {
		services.Controller = new(controller.Controller)
	}
	return New(services)
}

// ask sends one request to a server on loopback.
func ask(t *testing.T, r *Router, info server.Listener, request kmsg.Request) (kmsg.Response, error) {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := server.New(server.Settings{MaxRequestBytes: 1 << 20}, r, zap.NewNop())
	defer s.Close()
	s.Serve(l, info)
	s.AdmitClients()
	client := peer.NewClient(peer.DialTCP, "test")
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	reply, err := client.Do(ctx, peer.Endpoint{Address: l.Addr().String()}, request)
	if ctx.Err() != nil {
		t.Fatal("neither a reply nor a closed connection")
	}
	return reply, err
}

func greeting(version int16) *kmsg.ApiVersionsRequest {
	req := kmsg.NewPtrApiVersionsRequest()
	req.Version, req.ClientSoftwareName, req.ClientSoftwareVersion = version, "test", "1.0"
	return req
}

func TestEachListenerServesAndAdvertisesItsOwnAPIs(t *testing.T) {
	forClients := []int16{0, 1, 2, 3, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 55, 60, 61, 64, 65, 66, 68, 69, 74, 75, 80, 81, 94}
	forController := []int16{17, 18, 19, 20, 29, 30, 31, 32, 33, 36, 37, 43, 44, 45, 46, 49, 51, 55, 56, 58, 60, 62, 63, 64, 67, 73, 80, 81, 94}
	forNodes := []int16{peer.KeyRaftMessages, peer.KeyQuorum, peer.KeyHealth, facts.Key, format.KeyDescribe, format.KeyRaise}
	forBrokers := append([]int16{kmsg.LeaderAndISR.Int16(), peer.KeyBrokerProbe, peer.KeyTraffic}, forNodes...)
	for name, c := range map[string]struct {
		router             *Router
		listener           server.Listener
		advertised, hidden []int16
	}{
		"combined, clients":    {routerFor(true, true), clientListener, forClients, []int16{facts.Key, format.KeyDescribe, format.KeyRaise}},
		"combined, controller": {routerFor(true, true), controllerListener, forController, forBrokers},
		"broker only":          {routerFor(true, false), sharedListener, forClients, forBrokers},
		"controller only":      {routerFor(false, true), controllerListener, forController, forNodes},
	} {
		for version := range int16(6) {
			reply, err := ask(t, c.router, c.listener, greeting(version))
			if err != nil {
				t.Fatal(err)
			}
			var advertised []int16
			for _, api := range reply.(*kmsg.ApiVersionsResponse).ApiKeys {
				advertised = append(advertised, api.ApiKey)
			}
			if !slices.Equal(advertised, c.advertised) {
				t.Errorf("%s: v%d advertises %v", name, version, advertised)
			}
		}
		for key, row := range c.router.rows {
			_, err := c.router.Route(&c.listener, key, row.max)
			if want := slices.Contains(c.advertised, key) || slices.Contains(c.hidden, key); want != (err == nil) {
				t.Errorf("%s: routing API %d gives %v", name, key, err)
			}
		}
	}
}

func TestClientsGetEveryVersionThatKafkaServes(t *testing.T) {
	kafka44 := map[kmsg.Key][2]int16{
		kmsg.Produce: {0, 13}, kmsg.Fetch: {4, 18}, kmsg.ListOffsets: {1, 11}, kmsg.Metadata: {0, 13},
		kmsg.ApiVersions: {0, 5}, kmsg.CreateTopics: {2, 7}, kmsg.DeleteTopics: {1, 6},
		kmsg.InitProducerID: {0, 5}, kmsg.OffsetForLeaderEpoch: {2, 4}, kmsg.DescribeCluster: {0, 2},
		kmsg.FindCoordinator: {0, 6}, kmsg.JoinGroup: {0, 9}, kmsg.SyncGroup: {0, 5}, kmsg.Heartbeat: {0, 4}, kmsg.LeaveGroup: {0, 5},
		kmsg.OffsetCommit: {1, 10}, kmsg.OffsetFetch: {1, 10}, kmsg.OffsetDelete: {0, 0}, // OffsetCommit v1 is for sarama.
		kmsg.TxnOffsetCommit: {0, 6}, kmsg.ListGroups: {0, 5}, kmsg.DescribeGroups: {0, 6}, kmsg.DeleteGroups: {0, 3},
		kmsg.ConsumerGroupHeartbeat: {0, 1}, kmsg.ConsumerGroupDescribe: {0, 1},
		kmsg.DescribeClientQuotas: {0, 1}, kmsg.AlterClientQuotas: {0, 1}, kmsg.SASLHandshake: {0, 1}, kmsg.SASLAuthenticate: {0, 2},
		kmsg.DescribeUserSCRAMCredentials: {0, 0}, kmsg.AlterUserSCRAMCredentials: {0, 0},
	}
	rows := New(Services{}).rows
	for key, versions := range kafka44 {
		if row := rows[key.Int16()]; row.min > versions[0] || row.max != versions[1] {
			t.Errorf("%s is served in %d to %d, and by Kafka in %v", key.Name(), row.min, row.max, versions)
		}
	}
}

func TestEveryHandlerTakesItsOwnRequestAndRefusesHalfOfOne(t *testing.T) {
	r := New(Services{})
	if len(r.rows) != len(r.table()) {
		t.Error("a key has two rows")
	}
	for _, key := range slices.Sorted(maps.Keys(r.rows)) {
		row, request := r.rows[key], kmsg.RequestForKey(key)
		if request == nil {
			continue // A private key's owner gives its body a meaning.
		}
		if row.max > request.MaxVersion() {
			t.Errorf("kmsg cannot decode %s v%d", row.key.Name(), row.max)
		}
		request.SetVersion(row.max)
		body := request.AppendTo(nil)
		call := server.Call{Listener: &clientListener, Key: key, Version: row.max, Body: body[:len(body)/2]}
		if _, err := row.serve(t.Context(), &call); err == nil {
			t.Errorf("half a %s request was accepted", row.key.Name())
		}
	}
}

// futureGreeting is of a version that we do not know. It expects a v0 reply.
type futureGreeting struct{ *kmsg.ApiVersionsRequest }

type oldestReply struct{ kmsg.ApiVersionsResponse }

func (futureGreeting) ResponseKind() kmsg.Response { return new(oldestReply) }
func (*oldestReply) SetVersion(int16)              {}

func TestANewerApiVersionsIsToldOurRange(t *testing.T) {
	reply, err := ask(t, routerFor(true, true), clientListener, futureGreeting{greeting(99)})
	if err != nil {
		t.Fatal(err)
	}
	got := reply.(*oldestReply)
	if got.ErrorCode != kerr.UnsupportedVersion.Code || len(got.ApiKeys) != 1 || got.ApiKeys[0].ApiKey != 18 || got.ApiKeys[0].MaxVersion != 5 {
		t.Errorf("got %+v", got)
	}
}

func TestAGreetingIsChecked(t *testing.T) {
	unnamed, halfAddressed, misaddressed := greeting(3), greeting(5), greeting(5)
	unnamed.ClientSoftwareName = ""
	halfAddressed.NodeID = 7
	misaddressed.NodeID, misaddressed.ClusterID = 7, new("cluster")
	for req, want := range map[*kmsg.ApiVersionsRequest]*kerr.Error{
		unnamed: kerr.InvalidRequest, halfAddressed: kerr.InvalidRequest, misaddressed: kerr.RebootstrapRequired,
	} {
		reply, err := ask(t, routerFor(true, true), clientListener, req)
		if err != nil || reply.(*kmsg.ApiVersionsResponse).ErrorCode != want.Code {
			t.Errorf("%+v: got %+v, %v; want %v", req, reply, err, want)
		}
	}
}

func TestWhatIsNotServedClosesTheConnection(t *testing.T) {
	for _, request := range []kmsg.Request{
		&kmsg.ProduceRequest{Version: 2, Acks: 1},
		&kmsg.FetchRequest{Version: 3},
		&kmsg.MetadataRequest{Version: 14},
		&kmsg.MetadataRequest{Version: -1},
		&kmsg.LeaderAndISRRequest{Version: 7},
		&kmsg.EnvelopeRequest{},
		&peer.Private{APIKey: peer.KeyQuorum},
		&peer.Private{APIKey: -5},
	} {
		if reply, err := ask(t, routerFor(true, true), clientListener, request); err == nil {
			t.Errorf("API %d v%d got %+v", request.Key(), request.GetVersion(), reply)
		}
	}
}
