package api_test

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/auth/login"
	"highwater/internal/inspect/facts"
	"highwater/internal/peer"
	"highwater/internal/server/api"
	"highwater/test/cluster"
	"highwater/test/secure"
	"highwater/test/txntest"
)

var (
	openBeforeLogin = []kmsg.Key{kmsg.ApiVersions, kmsg.SASLHandshake, kmsg.SASLAuthenticate}
	openAfterLogin  = slices.Concat(openBeforeLogin, []kmsg.Key{kmsg.DescribeCluster, kmsg.Key(peer.KeyHealth)})

	// lists leave out, with no error, the resource that the caller may not describe.
	lists = map[kmsg.Key]string{kmsg.ListGroups: theGroup, kmsg.ListTransactions: theTxnID, kmsg.Key(facts.Key): theTopic}

	denials = map[kmsg.ACLResourceType]*kerr.Error{
		acl.Topic: kerr.TopicAuthorizationFailed, acl.Group: kerr.GroupAuthorizationFailed,
		acl.TransactionalID: kerr.TransactionalIDAuthorizationFailed, acl.Cluster: kerr.ClusterAuthorizationFailed,
	}
)

func addressesOf(rule api.Rule) (addresses []string) {
	if rule.OnBroker {
		addresses = append(addresses, broker)
	}
	if rule.OnController {
		addresses = append(addresses, controller)
	}
	return addresses
}

func emptyRequest(key kmsg.Key) kmsg.Request {
	return cmp.Or(key.Request(), kmsg.Request(&peer.Private{APIKey: key.Int16()}))
}

func TestEveryAPIIsRefusedBeforeLogin(t *testing.T) {
	onStage(t, func(t *testing.T, s stage) {
		for _, rule := range api.Rules() {
			for _, address := range addressesOf(rule) {
				request := s.sample(rule.Key, txntest.Named(theTxnID))
				request.SetVersion(rule.Max)
				reply, hungUp := s.try(new(login.Client), address, request)
				switch {
				case rule.Key == kmsg.SASLAuthenticate: // It is open only after a handshake.
				case hungUp == slices.Contains(openBeforeLogin, rule.Key):
					t.Errorf("%s at %s, before login: got %+v", nameOf(rule.Key), address, reply)
				}
			}
		}
	})
}

func TestEveryAPINeedsExactlyWhatTheTableSays(t *testing.T) {
	onStage(t, func(t *testing.T, s stage) {
		for _, rule := range api.Rules() {
			open := len(rule.AnyOf)+len(rule.AllOf) == 0
			if open != slices.Contains(openAfterLogin, rule.Key) {
				t.Errorf("%s needs nothing: %v", nameOf(rule.Key), open)
			}
			for _, address := range addressesOf(rule) {
				if !open {
					s.walk(rule, address)
				}
			}
		}
	})
}

// walk takes away each permission in turn, from a caller who has all others that
// cannot stand in for it, and then gives no more than the rule names.
func (s stage) walk(rule api.Rule, address string) {
	request, oldest := s.sample(rule.Key, s.furnish()), rule.Min
	switch rule.Key {
	case kmsg.Produce:
		oldest = 3
	case kmsg.AddPartitionsToTxn: // Later versions are for nodes; see TestOnlyANodeMayActAsOne.
		rule.Max = 3
	}
	allButCluster := []grant{allow(acl.All, acl.Topic, "*"), allow(acl.All, acl.Group, "*"), allow(acl.All, acl.TransactionalID, "*")}
	wantRefused := func(resource kmsg.ACLResourceType, grants ...grant) {
		s.give(alice, grants...)
		before := s.state()
		for version := oldest; version <= rule.Max; version++ {
			request.SetVersion(version)
			if problem := s.unlessRefused(address, request, resource); problem != "" {
				s.t.Errorf("%s v%d at %s, lacking a permission on %s: %s", nameOf(rule.Key), version, address, resource, problem)
			}
		}
		want(s.t, s.state(), before, "the state after a denied "+nameOf(rule.Key))
	}

	if len(rule.AnyOf) > 0 {
		grants := append(slices.Clone(allButCluster), allow(acl.All, acl.Cluster, ""))
		for _, p := range rule.AnyOf {
			grants = append(grants, deny(p.Operation, acl.Cluster, ""))
		}
		wantRefused(acl.Cluster, grants...)
	}
	admitted := exactly(rule.AnyOf[:min(len(rule.AnyOf), 1)]...)
	for _, p := range rule.AllOf {
		wantRefused(p.Resource, slices.Concat(allButCluster, admitted, []grant{deny(p.Operation, p.Resource, "*")})...)
	}

	for i := range max(len(rule.AnyOf), 1) {
		s.give(alice, exactly(slices.Concat(rule.AllOf, rule.AnyOf[i:min(len(rule.AnyOf), i+1)])...)...)
		for _, version := range slices.Compact([]int16{rule.Max, oldest}) {
			request.SetVersion(version)
			if problem := s.unlessServed(address, request); problem != "" {
				s.t.Errorf("%s v%d at %s, with its permissions: %s", nameOf(rule.Key), version, address, problem)
			}
		}
	}
}

// exactly allows permissions on the resources that samples name.
func exactly(permissions ...api.Permission) (grants []grant) {
	names := map[kmsg.ACLResourceType][]string{
		acl.Topic: {theTopic, newTopic}, acl.Group: {theGroup}, acl.TransactionalID: {theTxnID}, acl.Cluster: {acl.ClusterName},
	}
	for _, p := range permissions {
		for _, name := range names[p.Resource] {
			grants = append(grants, allow(p.Operation, p.Resource, name))
		}
	}
	return grants
}

// outcome is what became of one of alice's requests.
type outcome struct {
	reply          kmsg.Response // nil for none
	hungUp, logged bool
}

func (s stage) observe(address string, request kmsg.Request) (o outcome) {
	before := len(s.Journal())
	o.reply, o.hungUp = s.try(secure.ACLs().Login(alice), address, request)
	o.logged = strings.Contains(s.Journal()[before:], "denied an operation")
	return o
}

func (o outcome) shows(text string) bool {
	return o.reply != nil && bytes.Contains(o.reply.AppendTo(nil), []byte(text))
}

func (s stage) unlessRefused(address string, request kmsg.Request, resource kmsg.ACLResourceType) (problem string) {
	key, o := kmsg.Key(request.Key()), s.observe(address, request)
	var refused bool
	switch {
	case lists[key] != "":
		refused = o.reply != nil && !o.shows(lists[key]) && o.shows(`"denied":true`) == (resource == acl.Cluster)
	case !o.logged:
		return "no denial is logged"
	case key.Request() == nil:
		refused = o.hungUp || o.shows(fmt.Sprint(`"errorCode":`, denials[resource].Code))
	case key == kmsg.DescribeLogDirs && request.GetVersion() < 3: // It has no place for an error.
		refused = o.reply != nil && !o.shows(cluster.DataDir)
	default:
		refused = o.reply != nil && slices.Contains(errorsIn(o.reply), denials[resource])
	}
	if !refused {
		return fmt.Sprintf("got %+v", o.reply)
	}
	return ""
}

func (s stage) unlessServed(address string, request kmsg.Request) (problem string) {
	key, o := kmsg.Key(request.Key()), s.observe(address, request)
	switch {
	case o.logged:
		return "a denial is logged"
	case key.Request() == nil && lists[key] == "": // The body is empty, so it may fail later.
		return ""
	case o.reply == nil:
		return "no reply"
	case lists[key] != "" && !o.shows(lists[key]):
		return "the list lacks " + lists[key]
	}
	for _, denial := range denials {
		if slices.Contains(errorsIn(o.reply), denial) {
			return denial.Message
		}
	}
	return ""
}

func (s stage) sample(key kmsg.Key, producer txntest.Producer) kmsg.Request {
	var id [16]byte
	if topic := s.Image().Topic(theTopic); topic != nil {
		id = topic.ID
	}
	for _, request := range samples(id, producer) {
		if request.Key() == key.Int16() {
			return request
		}
	}
	return emptyRequest(key) // Which names nothing, so a rule about resources fails the walk.
}

// furnish puts back what earlier samples may have removed, and returns theTxnID's producer.
func (s stage) furnish() txntest.Producer {
	if s.Image().Topic(newTopic) != nil {
		s.ask(secure.Admin, &kmsg.DeleteTopicsRequest{TopicNames: []string{newTopic}})
	}
	if s.Image().Topic(theTopic) == nil {
		s.ask(secure.Admin, cluster.CreateRequest(theTopic, []int32{1}))
	}
	s.Watch(theTopic).Offer(1, 1, "v").Want(nil)
	producer := txntest.Named(theTxnID)
	s.Await("the coordinators", func() bool {
		s.ask(secure.Admin, &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: theGroup})
		s.ask(secure.Admin, &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: theTxnID, CoordinatorType: 1})
		s.ask(secure.Admin, commit(s.Image().Topic(theTopic).ID))
		groups := s.ask(secure.Admin, &kmsg.ListGroupsRequest{}).(*kmsg.ListGroupsResponse).Groups
		given := s.ask(secure.Admin, txntest.Named(theTxnID).Init(4, time.Minute)).(*kmsg.InitProducerIDResponse)
		producer.ID, producer.Epoch = given.ProducerID, given.ProducerEpoch
		return len(groups) > 0 && given.ErrorCode == 0
	})
	time.Sleep(time.Second) // For whatever follows from that in the background.
	return producer
}

// state changes with the metadata, and with either end of any log.
func (s stage) state() string {
	state := fmt.Sprint("revision ", s.Image().Revision)
	for topic := range s.Image().Topics() {
		start, _ := s.Watch(topic.Name).ListOffset(1, -2)
		end, _ := s.Watch(topic.Name).ListOffset(1, -1)
		state += fmt.Sprintf(", %s %d to %d", topic.Name, start, end)
	}
	return state
}
